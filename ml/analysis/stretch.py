"""The first pass over one stretch: decode, segment, observe, store, paint and encode."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ml.analysis import flicker, status
from ml.analysis.checkpoints import DAMAGED, MASKS, OVERLAY
from ml.analysis.labelled import Labelled, MaskSource
from ml.analysis.machine import Machine
from ml.analysis.overlay.painter import Painter
from ml.analysis.plan import Plan
from ml.analysis.store import StoreWriter
from ml.analysis.threads import ahead
from ml.bleeding.observation import Observation
from ml.bleeding.observer import WARM_UP_S, Observer
from ml.progress import Progress
from ml.video.conceal import Border, blur
from ml.video.encode import write_piece
from ml.video.pictures import Picture, planes_of, to_pictures
from ml.view import View

LEAD_IN_S = WARM_UP_S + max(flicker.SETTLES_S, status.REACH_S)
SPARE_FRAMES = 2  # deinterlacing and a second input look at a neighbour, however far away it is


class _Step(NamedTuple):
    picture: Picture
    view: View
    seen: Observation
    private: bool


def run_stretch(plan: Plan, own: range, source: MaskSource, machine: Machine, folder: Path, progress: Progress) -> None:
    """Writes a checkpoint's files. Frames before and after its own are seen too, so that the seams leave no trace."""
    numbers, sound = plan.analysed[own.start : own.stop], []
    decoded = plan.recording.frames(with_margins(plan, own, LEAD_IN_S), machine.threads, machine.decoder)
    labelled = source.label(ahead(to_pictures(decoded, plan.framing)))
    field = np.dstack([plan.geometry.field * np.uint8(255)] * 3)
    with ExitStack() as stack:
        steps: Iterator[_Step] = stack.enter_context(closing(ahead(_observed(labelled, plan, numbers[-1]))))
        if plan.options.draws_overlay:
            steps = stack.enter_context(closing(_drawn(steps, plan, numbers[0], machine, folder / OVERLAY)))
        store = stack.enter_context(StoreWriter(folder / MASKS, plan.geometry))
        for picture, view, seen, private in steps:
            if view.frame >= numbers[0]:
                key_frame = view.rgb & field  # text is burned into the corners beside a round field
                if private:
                    blur(key_frame.transpose(2, 0, 1))
                store.add(seen, key_frame, private)
                sound += [] if picture.damaged else [view.frame]
            progress(int(np.searchsorted(numbers, view.frame, side="right")) / len(numbers))
    np.save(folder / DAMAGED, np.setdiff1d(numbers, sound))


def with_margins(plan: Plan, own: range, lead_in_s: float) -> np.ndarray:
    start = np.searchsorted(plan.times, plan.times[own[0]] - lead_in_s) - SPARE_FRAMES
    stop = np.searchsorted(plan.times, plan.times[own[-1]] + status.REACH_S, side="right") + SPARE_FRAMES
    return plan.analysed[max(0, int(start)) : stop]


def _observed(frames: Iterator[Labelled], plan: Plan, last: int) -> Iterator[_Step]:
    observer = Observer(plan.geometry)
    for frame, verdict in status.with_status(frames):
        picture, masks = frame.picture, frame.masks if frame.masks and verdict == "ok" else {}
        if picture.number <= last:
            view = View(picture.number, frame.time_s, verdict, picture.rgb, masks.get("instrument"), masks.get("blood"))
            yield _Step(picture, view, observer.observe(view), status.is_private(frame, verdict))


def _drawn(
    steps: Iterator[_Step], plan: Plan, first: int, machine: Machine, path: Path
) -> Generator[_Step, None, None]:
    size = plan.framing.canvas_size
    painter, border = Painter(plan.geometry, size), Border(plan.field, size)
    with write_piece(path, size, 1 / plan.interval_s, machine.encoder, max(1, machine.threads // 2)) as encode:
        for step in steps:
            picture, view, seen, private = step
            if view.frame < first:
                painter.note(view)
            else:
                planes = planes_of(picture.canvas)
                if private:
                    blur(planes)
                border.clear(planes)
                painter.paint(planes, view, seen.marks)
                encode(picture.canvas, view.time_s)
            yield step
