"""All that is settled before the first stretch runs, so that any worker does any stretch alike."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ml.analysis.machine import threads_of_a_lane
from ml.analysis.options import Options
from ml.redaction.hide import FrameRedactor
from ml.segment.card import InputSpec
from ml.segment.selection import assign_classes
from ml.video.filters import Layout
from ml.video.index import Index
from ml.video.recording import Recording, read_recording
from ml.video.scaling import Framing
from ml.video.source import Part
from ml.video.survey import survey
from ml.view import Geometry, Size

LINES = 720  # of the overlay, at most
STRETCH_S = 180
LEAST_INTERVAL_S = 0.0315  # 30 frames a second, on a clock that counts milliseconds
JITTERY_INTERVAL_S = 0.0215  # a recording of about 30 a second keeps its early frames too
QUICK_INTERVAL_S = 0.3
USUAL_INPUT = InputSpec(width=384, height=224)


@dataclass(frozen=True)
class Plan:
    recording: Recording
    layout: Layout
    field: np.ndarray  # bool, of the whole displayed picture at a size of its own
    options: Options

    @cached_property
    def analysed(self) -> np.ndarray:
        """The numbers of the frames to analyse."""
        parts = zip(self.recording.first_frames, self.recording.indexes, strict=False)
        return np.concatenate([first + choose_frames(index.times, self.options.quick) for first, index in parts])

    @cached_property
    def times(self) -> np.ndarray:
        """Of the analysed frames."""
        return self.recording.times[self.analysed]

    @cached_property
    def interval_s(self) -> float:
        return float(np.median(np.diff(self.times, append=self.recording.duration_s)))

    @cached_property
    def stretches(self) -> list[range]:
        """Places in `analysed`, in stretches of about equal length."""
        count = max(1, round(self.recording.duration_s / STRETCH_S))
        seams = np.unique(np.searchsorted(self.times, np.linspace(0, self.recording.duration_s, count + 1)))
        return [range(start, stop) for start, stop in pairwise(seams)]

    @cached_property
    def framing(self) -> Framing:
        canvas = self.layout.scaled_to(LINES)
        half = (canvas[0] // 2, canvas[1] // 2)  # chroma has half the size, so a crop's sides are even
        left, top, width, height = (2 * side for side in cv2.boundingRect(_resized(self.field, half)))
        return Framing(self.layout, canvas, (left, top, width, height), _working_size((width, height), self.options))

    @cached_property
    def geometry(self) -> Geometry:
        framing, display = self.framing, self.layout.display_size
        left, top, width, height = framing.crop
        field = _resized(self.field, framing.canvas_size)[top : top + height, left : left + width]
        across, down = np.divide(display, framing.canvas_size).tolist()
        x, y = round(left * across), round(top * down)
        box = x, y, round((left + width) * across) - x, round((top + height) * down) - y
        return Geometry(display, box, _resized(field, framing.rgb_size) > 0)

    @cached_property
    def redactor(self) -> FrameRedactor:
        shown = self.field if self.options.redact else np.ones_like(self.field)
        return FrameRedactor(shown, self.framing.canvas_size, self.layout.display_size)

    def shown(self, number: int) -> tuple[float, float]:
        """Return the time range for which a frame stands: from its own time to that of the next analysed frame."""
        following = int(np.searchsorted(self.analysed, number, side="right"))
        end_s = self.times[following] if following < len(self.times) else self.recording.duration_s
        return float(self.recording.times[number]), float(end_s)

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"field": self.field, "size": self.layout.display_size}
        for number, index in enumerate(self.recording.indexes):
            arrays |= {f"{number}.{name}": value for name, value in vars(index).items()}
        np.savez(path, stereo=self.layout.stereo or "", **arrays)

    @classmethod
    def load(cls, path: Path, parts: Sequence[Part], options: Options) -> "Plan":
        with np.load(path) as file:
            saved = {name: array if (array := file[name]).ndim else array.item() for name in file.files}
        indexes = [Index(*(saved[f"{number}.{each.name}"] for each in fields(Index))) for number in range(len(parts))]
        layout = Layout(tuple(saved["size"].tolist()), saved["stereo"] or None)
        return cls(Recording(parts, indexes), layout, saved["field"], options)


def make_plan(parts: Sequence[Part], options: Options) -> Plan:
    recording = read_recording(parts)
    return Plan(recording, *survey(recording, threads_of_a_lane()), options)


def choose_frames(times: np.ndarray, quick: bool) -> np.ndarray:
    """Every frame up to 30 a second, or about three a second for a quick look."""
    is_fast = len(times) > 1 and np.median(np.diff(times)) < LEAST_INTERVAL_S
    least_s = QUICK_INTERVAL_S if quick else LEAST_INTERVAL_S if is_fast else JITTERY_INTERVAL_S
    following = np.searchsorted(times, times + least_s - 1e-6)
    chosen = np.zeros(len(times), bool)
    number = 0
    while number < len(times):
        chosen[number], number = True, following[number]
    return np.flatnonzero(chosen)


def _working_size(crop: Size, options: Options) -> Size:
    """The field's shape, with as much detail as any model wants, and never too little to follow the camera."""
    inputs = [] if options.masks else [bundle.card.input for bundle, _ in assign_classes(options.models)]
    sizes = [spec.size_for(*crop) for spec in inputs if spec.keep_shape]
    for spec in inputs:
        if not spec.keep_shape:
            scale = max(spec.width / crop[0], spec.height / crop[1])
            sizes.append((round(crop[0] * scale), round(crop[1] * scale)))
    usual = USUAL_INPUT.size_for(*crop)
    return max((size for size in sizes if 2 * np.prod(size) >= np.prod(usual)), key=np.prod, default=usual)


def _resized(mask: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
