import pytest

from ml.analysis.labelled import Labelled
from ml.analysis.status import with_status

INSIDE = {".": 0.99, "?": 0.3, "X": 0.01}


def settled(looks, rate=4):
    """Takes and gives a letter for each frame."""
    frames = [Labelled(None, number / rate, {}, INSIDE[look]) for number, look in enumerate(looks)]
    return "".join("X" if status == "outside" else "." for _, status in with_status(frames))


@pytest.mark.parametrize(
    ("looks", "statuses"),
    [
        pytest.param("......XXXXXXXX......", "......XXXXXXXX......", id="a clean exit neither leads nor lags"),
        pytest.param("XXXXXX...XX.........", "XXXXXXXXX...........", id="skin between two views of a drape"),
        pytest.param("..X.....XXXXXXXX....", "........XXXXXXXX....", id="a stray frame before an exit"),
        pytest.param("......X...X.........", "....................", id="two stray frames"),
        pytest.param("......?.?.?.?.......", "....................", id="doubts that come and go"),
        pytest.param("XXXXXX........XXXXXX", "XXXXXX........XXXXXX", id="two seconds back in the body"),
    ],
)
def test_status_follows_the_frames_around(looks, statuses):
    assert settled(looks) == statuses


def test_two_brief_doubts_do_not_carry_the_frames_between_them():
    looks = "." * 30 + "XX" + "." * 10 + "XX" + "." * 30
    assert settled(looks, rate=25) == "." * len(looks)
