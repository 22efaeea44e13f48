"""Searches a stream of frames, or a single image, for captions and insets."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Literal, NamedTuple, Protocol, TypeVar

import av
import cv2
import numpy as np

from ml.analysis.report.types import Redaction
from ml.redaction.boxes import to_pixels
from ml.redaction.edits import box_of
from ml.redaction.insets import InsetFinder
from ml.redaction.text import TextFinder, find_text
from ml.video.scaling import ScaledFrame
from ml.view import Box, Size

WINDOW_S = 1.0
SAMPLES_PER_WINDOW = 5
MAX_LAG_S = 2 * WINDOW_S

Kind = Literal["text", "outside"]


class Finding(NamedTuple):
    kind: Kind
    box: Box | None  # in displayed pixels; None is the whole frame


class Timed(Protocol):
    @property
    def picture(self) -> ScaledFrame: ...

    @property
    def time_s(self) -> float: ...


Frame = TypeVar("Frame", bound=Timed)


def with_findings(frames: Iterable[Frame], display_size: Size, insets: bool) -> Iterator[tuple[Frame, list[Finding]]]:
    """Yield each frame, up to MAX_LAG_S late, with what was found in its window and in the windows on either side.

    A caption may be too brief or too faint to be found in the windows in which it appears and disappears.
    """
    waiting: list[Frame] = []
    before: list[Finding] = []
    own: list[Finding] = []
    for window, after in chain(_searched(frames, display_size, insets), [([], [])]):
        findings = list(dict.fromkeys([*before, *own, *after]))
        waiting.reverse()
        while waiting:  # let go of each frame as it is taken
            yield waiting.pop(), findings
        waiting, before, own = window, own, after


def find_in_still(rgb: np.ndarray, area: Box, insets: bool) -> list[Finding]:
    """Return the text and insets in a single image that shows `area` of the displayed frame."""
    found: list[tuple[Kind, Box]] = [("text", box) for box in find_text(rgb)]
    if insets:
        found += [("outside", box) for box in InsetFinder().update(rgb, rgb, 0)]
    placed = ((kind, to_pixels(box, (0, 0, rgb.shape[1], rgb.shape[0]), area[2:])) for kind, box in found)
    return [Finding(kind, (area[0] + box[0], area[1] + box[1], *box[2:])) for kind, box in placed]


def to_redactions(findings: Iterable[Finding], start_s: float, end_s: float) -> list[Redaction]:
    return [
        Redaction(kind=kind, start_s=start_s, end_s=end_s, box=box_of(box) if box else None) for kind, box in findings
    ]


def _searched(frames: Iterable[Frame], display_size: Size, insets: bool) -> Iterator[tuple[list[Frame], list[Finding]]]:
    text_finder, inset_finder = TextFinder(), InsetFinder()
    for _, group in groupby(frames, lambda frame: _slot(frame) // SAMPLES_PER_WINDOW):
        window = list(group)
        samples = [_to_i420(next(slot).picture.canvas) for _, slot in groupby(window, _slot)]
        total = np.zeros(samples[0].shape, np.float32)
        for sample in samples:
            cv2.accumulate(sample, total)
        mean = cv2.cvtColor(cv2.convertScaleAbs(total, alpha=1 / len(samples)), cv2.COLOR_YUV2RGB_I420)
        height, width = mean.shape[:2]
        captions = text_finder.update(mean, [sample[:height] for sample in samples])
        found: list[tuple[Kind, Box]] = [("text", box) for box in captions]
        if insets:
            middle = cv2.cvtColor(samples[len(samples) // 2], cv2.COLOR_YUV2RGB_I420)
            found += [("outside", box) for box in inset_finder.update(mean, middle, window[0].time_s)]
        yield window, [Finding(kind, to_pixels(box, (0, 0, width, height), display_size)) for kind, box in found]


def _slot(frame: Timed) -> int:
    """Windows and samples fall on the same frames wherever a stream is started."""
    return int(frame.time_s * SAMPLES_PER_WINDOW / WINDOW_S + 1e-6)


def _to_i420(canvas: av.VideoFrame) -> np.ndarray:
    """Return a copy, which stays as it is when the frame is redacted."""
    return np.array(canvas.to_ndarray())
