"""The plain copy hides all that the overlay does, and clips start at the requested time."""

import cv2
import numpy as np
import pytest

from ml.analysis import plan
from ml.analysis.options import Options
from ml.analysis.redact import PlainVideo
from ml.analysis.report.types import Report
from ml.video.encode import cut_clip
from tests.ml.analysis.cases import XS, YS, operation, read_video, room, run
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import numbered, read_frame_number, save

PRIVATE = [5, *range(17, 39)]  # one frame that a quick look skips, and a longer exit


def blurred(shown):
    middles = (image[70:130, 90:200, 1] for _, image in shown)
    return [number for number, middle in enumerate(middles) if abs(cv2.Laplacian(middle, cv2.CV_32F)).mean() < 1.2]


@pytest.fixture
def excursion(tmp_path):
    """Return a recording of a round field with a name beside it, at ten frames a second."""
    field = (np.hypot(XS - 128, YS - 72) < 110)[..., None]
    images = [(room() if number in PRIVATE else operation(30)) * field for number in range(55)]
    for image in images:
        cv2.putText(image, "JD", (3, 141), cv2.FONT_HERSHEY_SIMPLEX, 0.3, (255, 255, 255))
    return save(tmp_path / "a.mp4", images, rate=10)


@pytest.mark.parametrize("analysis", ["full", "unchecked", "quick"])
def test_the_plain_copy_is_redacted_like_the_overlay(tmp_path, excursion, analysis, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_S", 2)
    models = (toy_model(tmp_path / "toy"),)
    results = run(excursion, tmp_path / "out", models=models, quick=analysis == "quick")
    report = Report(**results.report | ({"redactions": None} if analysis == "unchecked" else {}))
    video = PlainVideo(plan.make_plan([excursion], Options(models=models)), report)
    video.write_all(tmp_path / "plain.mp4", tmp_path / "work")
    video.write_clip(tmp_path / "clip.mp4", 0.5, 2)

    plain = read_video(tmp_path / "plain.mp4")
    assert [round(time_s, 3) for time_s, _ in plain] == [number / 10 for number in range(55)]
    if analysis == "quick":
        assert set(PRIVATE) <= set(blurred(plain)) <= {*PRIVATE, 39, 40, 41}
    else:
        assert blurred(plain) == blurred(results.overlay()) == PRIVATE
    assert blurred(read_video(tmp_path / "clip.mp4")) == [0, 12, 13, 14]
    assert max(image[130:, :20].max() for _, image in plain) < 30
    assert abs(plain[0][1].astype(int) - operation(30))[20:120, 60:200].mean() < 4  # nothing is drawn


def test_a_clip_has_its_own_frames_alone(tmp_path):
    part = save(tmp_path / "a.mp4", map(numbered, range(50)), rate=10)
    report = Report(**run(part, tmp_path / "out", bench=True, overlay=False).report)
    PlainVideo(plan.make_plan([part], Options()), report).write_all(tmp_path / "plain.mp4", tmp_path)
    with (tmp_path / "plain.mp4").open("rb") as video:
        cut_clip(video, tmp_path / "clip.mp4", 2.7, 4.2)
    clip = [(round(time_s, 3), read_frame_number(image)) for time_s, image in read_video(tmp_path / "clip.mp4")]
    assert clip == [(number / 10, 27 + number) for number in range(15)]
