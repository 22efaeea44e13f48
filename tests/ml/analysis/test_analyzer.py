"""The Analyzer and the episode detector work on arrays, with no file, plan or checkpoint."""

from itertools import count, islice

import av
import numpy as np
import pytest

from ml.analysis.analyzer import LOOK_AHEAD_S, Analyzer
from ml.analysis.frames import Frame, make_framing
from ml.analysis.machine import Machine
from ml.analysis.options import Options
from ml.analysis.report.types import Redaction
from ml.bleeding.detector import EpisodeDetector
from ml.redaction.edits import rect_to_box
from ml.video.decode import DecodedFrame
from ml.video.filters import Layout
from ml.video.scaling import scale_frames
from ml.video.shape import Shape
from tests.ml.analysis.cases import SIZE, operation, pool, room
from tests.ml.segment.toy_model import toy_model

RATE = 10


@pytest.fixture
def open_stream(tmp_path):
    """Return a function that gives an Analyzer, and its input frames for some RGB arrays."""

    def open_stream(arrays, **options):
        options, field = Options(models=(toy_model(tmp_path / "toy"),), **options), np.ones(SIZE[::-1], bool)
        framing = make_framing(Layout(SIZE), field, options)
        decoded = (DecodedFrame(n, av.VideoFrame.from_ndarray(rgb), Shape(SIZE, 1)) for n, rgb in enumerate(arrays))
        frames = (Frame(image.number, image.number / RATE, image) for image in scale_frames(decoded, framing))
        return Analyzer(framing, field, options, Machine(parallel_chunks=1, threads=1)), frames

    return open_stream


def test_a_bleed_in_an_endless_stream_is_reported_while_it_runs(open_stream):
    numbers = count()
    analyzer, frames = open_stream(operation(45 * np.clip((n / RATE - 2) / 3, 0, 1) ** 0.5) for n in numbers)
    observations = [result.observation for result in islice(analyzer.analyze(frames), 6 * RATE)]
    assert next(numbers) < (6 + LOOK_AHEAD_S) * RATE + 40  # the queues between the stages are bounded
    assert [one.frame for one in observations] == list(range(6 * RATE))
    assert observations[-1].figures.blood_px == pytest.approx(pool(45).sum(), rel=0.06)

    detector = EpisodeDetector(analyzer.geometry)
    [started] = [event for one in observations for event in detector.update(one) if event.type == "episode.started"]
    assert started.episode.start_s == pytest.approx(2, abs=0.5) and started.time_s < 4.5
    assert [event.type for event in detector.finish()] == ["episode.ended"]


def test_each_frame_comes_with_its_status_and_redactions(open_stream):
    manual = Redaction(kind="manual", start_s=0, end_s=0.5, box=rect_to_box((100, 40, 100, 100)))
    analyzer, frames = open_stream([operation(30)] * 15 + [room()] * 15, redactions=(manual,))
    results = list(analyzer.analyze(frames))
    assert [result.observation.status for result in results] == ["ok"] * 15 + ["outside"] * 15
    kinds = [[each.kind for each in result.frame.redactions] for result in results]
    assert kinds == [["manual"]] * 5 + [[]] * 10 + [["outside"]] * 15
    assert results[4].observation.figures.blood_px == 0 < results[5].observation.figures.blood_px
