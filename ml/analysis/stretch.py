"""The first pass over one stretch: decode, segment, redact, observe, store, paint and encode."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ml.analysis import flicker, status
from ml.analysis.checkpoints import DAMAGED, FOUND, MASKS, OVERLAY
from ml.analysis.labelled import MaskSource
from ml.analysis.machine import Machine
from ml.analysis.overlay.painter import Painter
from ml.analysis.plan import Plan
from ml.analysis.report.types import Redaction
from ml.analysis.screening import Screened, Screening
from ml.analysis.store import StoreWriter
from ml.analysis.threads import ahead
from ml.bleeding.observation import Observation
from ml.bleeding.observer import WARM_UP_S, Observer
from ml.progress import Progress
from ml.redaction.edits import REDACTIONS
from ml.redaction.hide import box_mask, redact_rgb
from ml.video.encode import write_piece
from ml.video.field import FieldTracker
from ml.video.scaling import ScaledFrame, writable_planes
from ml.view import Geometry, View

LEAD_IN_S = WARM_UP_S + max(flicker.SETTLES_S, status.REACH_S)


class _Step(NamedTuple):
    picture: ScaledFrame
    view: View
    seen: Observation
    redactions: list[Redaction]


def run_stretch(plan: Plan, own: range, source: MaskSource, machine: Machine, folder: Path, progress: Progress) -> None:
    """Writes a checkpoint's files. Frames before and after its own are seen too, so that the seams leave no trace."""
    numbers, sound, screening = plan.analysed[own.start : own.stop], [], Screening(plan, own)
    with ExitStack() as stack:
        frames = stack.enter_context(closing(ahead(screening.frames(source, machine, LEAD_IN_S))))
        steps: Iterator[_Step] = stack.enter_context(closing(ahead(_observed(frames, plan.geometry))))
        if plan.options.draws_overlay:
            steps = stack.enter_context(closing(_drawn(steps, plan, numbers[0], machine, folder / OVERLAY)))
        store = stack.enter_context(StoreWriter(folder / MASKS, plan.geometry))
        for picture, view, seen, redactions in steps:
            if view.frame >= numbers[0]:
                store.add(seen, view.rgb, redactions)
                sound += [] if picture.damaged else [view.frame]
            progress(int(np.searchsorted(numbers, view.frame, side="right")) / len(numbers))
    np.save(folder / DAMAGED, np.setdiff1d(numbers, sound))
    (folder / FOUND).write_bytes(REDACTIONS.dump_json(screening.found))


def _observed(frames: Iterator[tuple[Screened, list[Redaction]]], geometry: Geometry) -> Iterator[_Step]:
    observer, field = Observer(geometry), FieldTracker(geometry.field)
    for frame, redactions in frames:
        rgb, masks, excluded = frame.picture.rgb, frame.masks, None
        if frame.status == "ok":
            measured = field.update(rgb)
            if boxed := [each for each in redactions if each.box]:
                measured = measured & ~box_mask(boxed, geometry.box, geometry.size)
                redact_rgb(rgb, boxed, geometry.box)  # the observer stores coarse colours
            if not np.array_equal(measured, geometry.field):
                excluded = geometry.field & ~measured
                masks = {name: mask & measured for name, mask in masks.items()} if measured.any() else {}
        number, instrument, blood = frame.picture.number, masks.get("instrument"), masks.get("blood")
        view = View(number, frame.time_s, frame.status, rgb, instrument, blood, excluded, frame.blood_probability)
        yield _Step(frame.picture, view, observer.observe(view), redactions)


def _drawn(
    steps: Iterator[_Step], plan: Plan, first: int, machine: Machine, path: Path
) -> Generator[_Step, None, None]:
    size = plan.framing.canvas_size
    painter = Painter(plan.geometry, size)
    with write_piece(path, size, 1 / plan.interval_s, machine.encoder, max(1, machine.threads // 2)) as encode:
        for step in steps:
            picture, view, seen, redactions = step
            if view.frame < first:
                painter.warm_up(view)
            else:
                planes = writable_planes(picture.canvas)
                plan.redactor.redact(planes, redactions)
                painter.paint(planes, view, seen.marks)
                encode(picture.canvas, view.time_s)
            yield step
