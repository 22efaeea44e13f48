"""The plain copy hides all that the overlay does, and clips start where they are told."""

import av
import cv2
import numpy as np
import pytest

from ml.analysis import plan
from ml.analysis.options import Options
from ml.analysis.plain import PlainVideo
from ml.analysis.report.types import Report
from ml.video.encode import cut_clip
from tests.ml.analysis.cases import SIZE, XS, YS, operation, run
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import ROOM, numbered, read_frame_number, save, textured

PRIVATE = [5, *range(17, 39)]  # a glimpse that a quick look steps over, and a stay outside


def frames(path):
    with av.open(str(path)) as file:
        return [(round(frame.time, 3), frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]


def blurred(shown):
    middles = (picture[70:130, 90:200, 1] for _, picture in shown)
    return [number for number, middle in enumerate(middles) if abs(cv2.Laplacian(middle, cv2.CV_32F)).mean() < 1.2]


@pytest.fixture
def excursion(tmp_path):
    """A round field with a name beside it, at ten frames a second."""
    room = np.where(((XS // 8 + YS // 8) % 2 > 0)[..., None], textured(ROOM, SIZE), np.uint8((30, 60, 40)))
    room[..., 2] += 40
    field = (np.hypot(XS - 128, YS - 72) < 110)[..., None]
    pictures = [(room if number in PRIVATE else operation(30)) * field for number in range(55)]
    for picture in pictures:
        cv2.putText(picture, "JD", (3, 141), cv2.FONT_HERSHEY_SIMPLEX, 0.3, (255, 255, 255))
    return save(tmp_path / "a.mp4", pictures, rate=10)


@pytest.mark.parametrize("analysis", ["full", "unchecked", "quick"])
def test_it_is_concealed_like_the_overlay(tmp_path, excursion, analysis, monkeypatch):
    monkeypatch.setattr(plan, "STRETCH_S", 2)
    models = (toy_model(tmp_path / "toy"),)
    results = run(excursion, tmp_path / "out", models=models, quick=analysis == "quick")
    report = Report(**results.report | ({"redactions": None} if analysis == "unchecked" else {}))
    video = PlainVideo(plan.make_plan([excursion], Options(models=models)), report)
    video.write_all(tmp_path / "plain.mp4", tmp_path / "work")
    video.write_clip(tmp_path / "clip.mp4", 0.5, 2)

    plain = frames(tmp_path / "plain.mp4")
    assert [time_s for time_s, _ in plain] == [number / 10 for number in range(55)]
    if analysis == "quick":
        assert set(PRIVATE) <= set(blurred(plain)) <= {*PRIVATE, 39, 40, 41}
    else:
        assert blurred(plain) == blurred(results.overlay()) == PRIVATE
    assert blurred(frames(tmp_path / "clip.mp4")) == [0, 12, 13, 14]
    assert max(picture[130:, :20].max() for _, picture in plain) < 30
    assert abs(plain[0][1].astype(int) - operation(30))[20:120, 60:200].mean() < 4  # nothing is drawn


def test_a_clip_has_its_own_frames_alone(tmp_path):
    part = save(tmp_path / "a.mp4", map(numbered, range(50)), rate=10)
    report = Report(**run(part, tmp_path / "out", bench=True, overlay=False).report)
    PlainVideo(plan.make_plan([part], Options()), report).write_all(tmp_path / "plain.mp4", tmp_path)
    with (tmp_path / "plain.mp4").open("rb") as video:
        cut_clip(video, tmp_path / "clip.mp4", 2.7, 4.2)
    clip = [(time_s, read_frame_number(picture)) for time_s, picture in frames(tmp_path / "clip.mp4")]
    assert clip == [(number / 10, 27 + number) for number in range(15)]
