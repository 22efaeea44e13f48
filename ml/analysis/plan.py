"""The plan for a recording: its frames, field of view and chunks. It is made once, so that all workers agree."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ml.analysis.frames import make_framing, make_geometry
from ml.analysis.machine import threads_per_chunk
from ml.analysis.options import Options
from ml.redaction.hide import FrameRedactor
from ml.video.filters import Layout
from ml.video.index import Index
from ml.video.recording import Recording, read_recording
from ml.video.scaling import Framing
from ml.video.source import Part
from ml.video.survey import survey
from ml.view import Geometry

CHUNK_S = 180
MIN_INTERVAL_S = 0.0315  # 30 frames a second, on a clock that counts milliseconds
JITTERY_INTERVAL_S = 0.0215  # a recording of about 30 a second keeps its early frames too
QUICK_INTERVAL_S = 0.3


@dataclass(frozen=True)
class Plan:
    recording: Recording
    layout: Layout
    field: np.ndarray  # bool, of any size: the field of view in the whole displayed frame
    options: Options

    @cached_property
    def analysed(self) -> np.ndarray:
        """The numbers of the frames to analyse."""
        parts = zip(self.recording.first_frames, self.recording.indexes, strict=False)
        return np.concatenate([first + choose_frames(index.times, self.options.quick) for first, index in parts])

    @cached_property
    def times(self) -> np.ndarray:
        """The times of the frames to analyse."""
        return self.recording.times[self.analysed]

    @cached_property
    def interval_s(self) -> float:
        """The median time between analysed frames."""
        return float(np.median(np.diff(self.times, append=self.recording.duration_s)))

    @cached_property
    def chunks(self) -> list[range]:
        """Ranges of positions in `analysed`, of about equal duration."""
        count = max(1, round(self.recording.duration_s / CHUNK_S))
        seams = np.unique(np.searchsorted(self.times, np.linspace(0, self.recording.duration_s, count + 1)))
        return [range(start, stop) for start, stop in pairwise(seams)]

    @cached_property
    def framing(self) -> Framing:
        """How each decoded frame is scaled and cropped to the field of view for analysis."""
        return make_framing(self.layout, self.field, self.options)

    @cached_property
    def geometry(self) -> Geometry:
        """The position of the analysed crop in the displayed frame."""
        return make_geometry(self.framing, self.field)

    @cached_property
    def redactor(self) -> FrameRedactor:
        """The object that hides redacted boxes and, if redaction is on, everything outside the field of view."""
        visible = self.field if self.options.redact else np.ones_like(self.field)
        return FrameRedactor(visible, self.framing.canvas_size, self.layout.display_size)

    def time_range_of(self, number: int) -> tuple[float, float]:
        """Return the time range that a frame represents: from its own time to that of the next analysed frame."""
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
    return Plan(recording, *survey(recording, threads_per_chunk()), options)


def choose_frames(times: np.ndarray, quick: bool) -> np.ndarray:
    """Return the numbers of the frames to analyse: at most 30 a second, or about 3 a second for a quick look."""
    is_fast = len(times) > 1 and np.median(np.diff(times)) < MIN_INTERVAL_S
    min_step_s = QUICK_INTERVAL_S if quick else MIN_INTERVAL_S if is_fast else JITTERY_INTERVAL_S
    following = np.searchsorted(times, times + min_step_s - 1e-6)
    chosen = np.zeros(len(times), bool)
    number = 0
    while number < len(times):
        chosen[number], number = True, following[number]
    return np.flatnonzero(chosen)
