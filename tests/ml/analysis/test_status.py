import pytest

from ml.analysis.frames import LabelledFrame
from ml.analysis.status import set_status

INSIDE = {".": 0.99, "?": 0.3, "X": 0.01}


def statuses_of(looks, rate=4):
    """Return a status letter for each frame, given a letter for its inside probability."""
    frames = [LabelledFrame(number, number / rate, None, inside=INSIDE[look]) for number, look in enumerate(looks)]
    return "".join("X" if frame.status == "outside" else "." for frame in set_status(frames))


@pytest.mark.parametrize(
    ("looks", "statuses"),
    [
        pytest.param("......XXXXXXXX......", "......XXXXXXXX......", id="a clean exit neither leads nor lags"),
        pytest.param("XXXXXX...XX.........", "XXXXXXXXX...........", id="skin between two views of a drape"),
        pytest.param("..X.....XXXXXXXX....", "........XXXXXXXX....", id="a stray frame before an exit"),
        pytest.param("......X...X.........", "....................", id="two stray frames"),
        pytest.param("......?.?.?.?.......", "....................", id="intermittent uncertain frames"),
        pytest.param("XXXXXX........XXXXXX", "XXXXXX........XXXXXX", id="two seconds back in the body"),
    ],
)
def test_status_follows_the_frames_around(looks, statuses):
    assert statuses_of(looks) == statuses


def test_two_brief_exits_do_not_mark_the_frames_between_them():
    looks = "." * 30 + "XX" + "." * 10 + "XX" + "." * 30
    assert statuses_of(looks, rate=25) == "." * len(looks)
