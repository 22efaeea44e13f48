"""Checks finished results for what must be hidden, and applies a changed list of redactions to them."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ml.analysis import store
from ml.analysis.describe import redraw_pdf
from ml.analysis.machine import find_machine, threads_of_a_lane
from ml.analysis.model_masks import ModelMasks
from ml.analysis.overlay.painter import Painter
from ml.analysis.plain import LEAD_IN_S, PlainVideo, gap_redactions
from ml.analysis.plan import Plan
from ml.analysis.report.types import Redaction, Report
from ml.analysis.report.write import write_report
from ml.analysis.results import OVERLAY_FILE
from ml.analysis.screening import Screening
from ml.analysis.store import Store
from ml.bleeding.marks import Marker
from ml.bleeding.observer import WARM_UP_S
from ml.files import resumable, staged
from ml.progress import Progress, no_progress, sub_progress
from ml.redaction.edits import REDACTIONS, Timeline, merge
from ml.video.scaling import Framing, ScaledFrame, scale_frames, writable_planes
from ml.view import Geometry, View


def find_redactions(plan: Plan, results: Path, progress: Progress = no_progress) -> list[Redaction]:
    """Return the automatic redactions of results that were never checked for text, before the user's edits."""
    machine = find_machine(plan.framing.canvas_size, draws_overlay=False)
    source, found = ModelMasks(plan, machine), gap_redactions(_read_report(results))
    for chunk in plan.stretches:
        screening = Screening(plan, chunk)
        for frame, _ in screening.frames(source, machine, LEAD_IN_S):
            progress(max(frame.time_s, plan.times[chunk[0]]) / plan.recording.duration_s)
        found += screening.found
    return merge(found)


def apply_redactions(
    plan: Plan,
    results: Path,
    out: Path,
    redactions: Sequence[Redaction],
    *,
    work: Path | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Write the overlay, the mask store, report.json and report.pdf into `out`, with exactly these redactions.

    Pictures are taken from the recording again, so an area can also be restored. Figures and episodes do not change.
    """
    earlier, masks = _read_report(results), Store(results)
    report = earlier.model_copy(update={"redactions": list(redactions)})
    key_frames_end = 0.2 if plan.options.draws_overlay else 0.9
    with resumable(out, work) as checkpoints, staged(out) as scratch:
        _copy_store(plan, results, scratch, earlier.redactions, redactions, sub_progress(progress, 0, key_frames_end))
        store.write_about(scratch, masks.about | {"redactions": json.loads(REDACTIONS.dump_json(list(redactions)))})
        if plan.options.draws_overlay:
            pieces = checkpoints / hashlib.sha256(REDACTIONS.dump_json(list(redactions))).hexdigest()[:20]
            overlay = _Overlay(plan, report, Store(scratch))
            overlay.write_all(scratch / OVERLAY_FILE, pieces, sub_progress(progress, key_frames_end, 0.9))
        write_report(scratch / "report.json", report)
        redraw_pdf(scratch, scratch, report)
    progress(1)
    return report


def _read_report(results: Path) -> Report:
    return Report.model_validate_json((results / "report.json").read_bytes())


def _copy_store(
    plan: Plan,
    results: Path,
    target: Path,
    before: Sequence[Redaction] | None,
    after: Sequence[Redaction],
    progress: Progress,
) -> None:
    """Copy the mask store, with new key frames where the redactions differ."""
    old, new, times = Timeline(before or ()), Timeline(after), plan.recording.times
    framing, count = _framing_of(plan, Store(results).geometry), store.count_files(results)

    def retake(times_s: Sequence[float]) -> Iterator[tuple[int, np.ndarray, list[Redaction]]]:
        numbers = np.searchsorted(times, np.subtract(times_s, 1e-4)).clip(max=len(times) - 1).tolist()
        places = {number: place for place, number in enumerate(numbers)}
        changed = [n for n in places if before is None or old.during(*plan.shown(n)) != new.during(*plan.shown(n))]
        pending = set(changed)
        for picture in scale_frames(plan.recording.frames(np.array(changed, int), threads_of_a_lane()), framing):
            pending.discard(picture.number)
            yield places[picture.number], picture.rgb, new.during(*plan.shown(picture.number))
        for number in pending:  # it no longer decodes, and its earlier picture must not stay
            yield places[number], np.zeros((*framing.rgb_size[::-1], 3), np.uint8), []

    (target / store.FOLDER).mkdir()
    for index in range(count):
        store.copy_redacted(store.stretch_path(results, index), store.stretch_path(target, index), after, retake)
        progress((index + 1) / count)


def _framing_of(plan: Plan, geometry: Geometry) -> Framing:
    """Return the framing of the stored masks. That of `plan` differs if it was made with another model or release."""
    zoom = np.tile(np.divide(plan.framing.canvas_size, geometry.display_size), 2)
    left, top, width, height = (2 * np.round(np.multiply(geometry.box, zoom) / 2)).astype(int).tolist()
    return replace(plan.framing, crop=(left, top, width, height), rgb_size=geometry.size)


class _Overlay(PlainVideo):
    """The overlay, drawn from the stored masks."""

    def __init__(self, plan: Plan, report: Report, masks: Store) -> None:
        super().__init__(plan, report)
        self._masks = masks

    def _pictures(self, own: range) -> Iterator[ScaledFrame]:
        geometry, times = self._masks.geometry, self._plan.times
        painter, marker = Painter(geometry, self._plan.framing.canvas_size), Marker(geometry)
        observations = self._masks.read(times[own[0]] - WARM_UP_S, times[own[-1]])
        seen = next(observations, None)
        for picture in super()._pictures(own):
            while seen and seen.frame <= picture.number:
                view = View(
                    seen.frame, seen.time_s, seen.status, picture.rgb, seen.instrument, seen.blood, seen.excluded
                )
                marks = marker.marks(seen) if seen.status == "ok" else ()
                if seen.frame == picture.number:
                    painter.paint(writable_planes(picture.canvas), view, marks)
                else:
                    painter.warm_up(view)
                seen = next(observations, None)
            yield picture
