"""Searches a stream of frames, or a single image, for captions and insets."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import TypeVar

import cv2
import numpy as np

from ml.analysis.frames import Frame
from ml.analysis.report.types import Redaction
from ml.redaction.boxes import to_pixels
from ml.redaction.edits import Finding, rect_to_box
from ml.redaction.insets import InsetFinder
from ml.redaction.text import TextFinder, find_text
from ml.view import Box, Size

WINDOW_S = 1.0
SAMPLES_PER_WINDOW = 5
MAX_LAG_S = 2 * WINDOW_S

F = TypeVar("F", bound=Frame)


def search_frames(frames: Iterable[F], display_size: Size, insets: bool) -> Iterator[tuple[F, list[Finding]]]:
    """Yield each frame, up to MAX_LAG_S late, with what was found in its window and in the windows on either side.

    A caption may be too brief or too faint to be found in the windows in which it appears and disappears.
    """
    waiting: list[F] = []
    before: list[Finding] = []
    current: list[Finding] = []
    for window, after in chain(_by_window(frames, display_size, insets), [([], [])]):
        findings = list(dict.fromkeys([*before, *current, *after]))
        waiting.reverse()
        while waiting:  # keep no reference to a frame once it is yielded
            yield waiting.pop(), findings
        waiting, before, current = window, current, after


def search_image(rgb: np.ndarray, area: Box, insets: bool) -> list[Finding]:
    """Return the text and insets in a single image that shows `area` of the displayed frame."""
    return _to_findings(find_text(rgb), InsetFinder().update(rgb, rgb, 0) if insets else [], rgb, area)


def to_redactions(findings: Iterable[Finding], start_s: float, end_s: float) -> list[Redaction]:
    return [
        Redaction(kind=kind, start_s=start_s, end_s=end_s, box=rect_to_box(box) if box else None)
        for kind, box in findings
    ]


def _by_window(frames: Iterable[F], display_size: Size, insets: bool) -> Iterator[tuple[list[F], list[Finding]]]:
    """Yield the frames of each window of time, with what was found in their mean."""
    text_finder, inset_finder = TextFinder(), InsetFinder()
    for _, group in groupby(frames, lambda frame: _slot(frame) // SAMPLES_PER_WINDOW):
        window = list(group)
        samples = [next(slot).image.canvas.to_ndarray() for _, slot in groupby(window, _slot)]  # I420
        total = np.zeros(samples[0].shape, np.float32)
        for sample in samples:
            cv2.accumulate(sample, total)
        mean = cv2.cvtColor(cv2.convertScaleAbs(total, alpha=1 / len(samples)), cv2.COLOR_YUV2RGB_I420)
        captions, inset_boxes = text_finder.update(mean, [sample[: len(mean)] for sample in samples]), []
        if insets:
            middle = cv2.cvtColor(samples[len(samples) // 2], cv2.COLOR_YUV2RGB_I420)
            inset_boxes = inset_finder.update(mean, middle, window[0].time_s)
        yield window, _to_findings(captions, inset_boxes, mean, (0, 0, *display_size))


def _to_findings(captions: list[Box], insets: list[Box], rgb: np.ndarray, area: Box) -> list[Finding]:
    """Convert boxes in an image that shows `area` of the displayed frame to findings in displayed pixels."""

    def to_display(box: Box) -> Box:
        left, top, width, height = to_pixels(box, (0, 0, rgb.shape[1], rgb.shape[0]), area[2:])
        return area[0] + left, area[1] + top, width, height

    found = [Finding("text", to_display(box)) for box in captions]
    return found + [Finding("outside", to_display(box)) for box in insets]


def _slot(frame: Frame) -> int:
    """Return a frame's sampling slot. Slots are absolute, so they do not depend on where a stream starts."""
    return int(frame.time_s * SAMPLES_PER_WINDOW / WINDOW_S + 1e-6)
