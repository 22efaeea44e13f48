"""Per-frame analysis of a stream of frames from any source."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ml.analysis import status
from ml.analysis.frames import Frame, LabelledFrame, make_geometry
from ml.analysis.machine import Machine, prefetch
from ml.analysis.model_masks import SMOOTHER_MEMORY_S, ModelMasks
from ml.analysis.options import Options
from ml.analysis.own_masks import OwnMasks
from ml.bleeding.observation import Observation
from ml.bleeding.observer import WARM_UP_S, Observer
from ml.redaction.edits import Finding, Timeline, apply_edits
from ml.redaction.hide import box_mask, redact_rgb
from ml.redaction.search import MAX_LAG_S, search_frames, to_redactions
from ml.video.field import FieldTracker
from ml.video.scaling import Framing
from ml.view import View

# A frame's observation depends only on the frames from this long before it to this long after it.
LOOK_BACK_S = WARM_UP_S + max(SMOOTHER_MEMORY_S, status.VOTE_RADIUS_S)
LOOK_AHEAD_S = max(status.VOTE_RADIUS_S, MAX_LAG_S)


class AnalyzedFrame(NamedTuple):
    frame: LabelledFrame  # a sink must apply its redactions before it stores or shows its image
    view: View
    observation: Observation


class Analyzer:
    """Holds the models. It keeps no state between calls, so several threads can each analyse their own stream."""

    def __init__(self, framing: Framing, field: np.ndarray, options: Options, machine: Machine) -> None:
        """`field` is the field of view, as a mask of the whole frame. Images must be scaled with `framing`."""
        self.geometry, self._options = make_geometry(framing, field), options
        self._models = ModelMasks(options, self.geometry.field, framing.crop[2:], machine)
        self._own_masks = OwnMasks(options.masks, self.geometry) if options.masks else None

    def analyze(self, frames: Iterator[Frame], until_s: float = math.inf) -> Generator[AnalyzedFrame, None, None]:
        """Yield the analysis of each frame, in order. Frames after `until_s` are used only to look ahead."""
        with closing(prefetch(self.label(frames, until_s))) as labelled:
            yield from prefetch(self._observe(labelled))

    def label(self, frames: Iterator[Frame], until_s: float = math.inf) -> Iterator[LabelledFrame]:
        """Yield each frame up to `until_s` with its masks, status and redactions, without measuring it."""
        options = self._options
        manual, restored = Timeline(options.redactions), Timeline(options.restored)
        labelled = self._models.segment(prefetch(frames))
        labelled = status.set_status(self._own_masks.attach(labelled) if self._own_masks else labelled)
        if options.redact:
            labelled = self._find_areas_to_redact(labelled)
        for frame in labelled:
            if frame.time_s > until_s:
                return
            if frame.status == "outside" and options.measures_outside:
                frame.status = "ok"
            if frame.status != "ok":
                frame.masks = {}
            times = frame.time_range
            found = to_redactions(frame.findings, *times)
            frame.redactions = apply_edits(found, manual.during(*times), restored.during(*times))
            yield frame

    def _find_areas_to_redact(self, frames: Iterator[LabelledFrame]) -> Iterator[LabelledFrame]:
        for frame, findings in search_frames(frames, self.geometry.display_size, insets=not self._options.bench):
            frame.findings = (Finding("outside", None), *findings) if status.must_blur(frame) else tuple(findings)
            yield frame

    def _observe(self, frames: Iterator[LabelledFrame]) -> Iterator[AnalyzedFrame]:
        """Measure each frame, excluding the pixels that are redacted or outside the current field of view."""
        geometry = self.geometry
        observer, field = Observer(geometry), FieldTracker(geometry.field)
        for frame in frames:
            rgb, masks, excluded = frame.image.rgb, frame.masks, None
            if frame.status == "ok":
                measured = field.update(rgb)
                if boxed := [each for each in frame.redactions if each.box]:
                    measured = measured & ~box_mask(boxed, geometry.box, geometry.size)
                    redact_rgb(rgb, boxed, geometry.box)  # the observer stores coarse colours
                if not np.array_equal(measured, geometry.field):
                    excluded = geometry.field & ~measured
                    masks = {name: mask & measured for name, mask in masks.items()} if measured.any() else {}
            layers = masks.get("instrument"), masks.get("blood"), excluded, frame.blood_probability
            view = View(frame.index, frame.time_s, frame.status, rgb, *layers)
            yield AnalyzedFrame(frame, view, observer.observe(view))
