"""Makes redacted outputs for finished results: the plain video, and a new overlay, key frames and PDF."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ml.analysis import store
from ml.analysis.analyzer import LOOK_AHEAD_S, Analyzer
from ml.analysis.chunks import merge_findings, read_chunk
from ml.analysis.describe import redraw_pdf
from ml.analysis.frames import Frame, LabelledFrame
from ml.analysis.machine import Machine, find_machine, prefetch, threads_per_chunk
from ml.analysis.overlay.painter import Painter
from ml.analysis.plan import Plan
from ml.analysis.report.types import Redaction, Report
from ml.analysis.report.write import write_report
from ml.analysis.results import OVERLAY_FILE
from ml.analysis.store import Store
from ml.bleeding.marks import SpreadMarker
from ml.bleeding.observer import WARM_UP_S
from ml.errors import BadInput
from ml.files import flush, resumable, staged
from ml.progress import Progress, no_progress, sub_progress
from ml.redaction.edits import REDACTIONS, Timeline, apply_edits, merge
from ml.redaction.insets import HOLD_S
from ml.video.encode import join, write_piece
from ml.video.scaling import Framing, scale_frames, writable_planes
from ml.view import Geometry, View


def search_chunk(plan: Plan, chunk: range, analyzer: Analyzer, machine: Machine) -> Iterator[LabelledFrame]:
    """Yield a chunk's frames with what must be hidden in each, without measuring them."""
    frames = analyzer.label(read_chunk(plan, chunk, machine, HOLD_S + 1, LOOK_AHEAD_S), until_s=plan.times[chunk[-1]])
    return (frame for frame in frames if frame.index >= plan.analysed[chunk[0]])


def gap_redactions(report: Report) -> list[Redaction]:
    """Return redactions of the frames that were outside the body or had no picture."""
    return [Redaction(kind="outside", start_s=gap.start_s, end_s=gap.end_s, box=None) for gap in report.coverage.gaps]


class PlainVideo:
    def __init__(self, plan: Plan, report: Report) -> None:
        """`plan` must not be a quick look's. If the report did not check every frame, each is searched again."""
        cv2.setNumThreads(1)
        self._plan, self._machine = plan, find_machine(plan.framing.canvas_size, draws_overlay=True)
        is_complete = report.redactions is not None and not report.settings.quick_look
        self._analyzer = None if is_complete else Analyzer(plan.framing, plan.field, plan.options, self._machine)
        if (redactions := report.redactions) is None:
            redactions = apply_edits(gap_redactions(report), plan.options.redactions, plan.options.restored)
        self._redactions = Timeline(redactions)

    def write_all(self, target: Path, work: Path, progress: Progress = no_progress) -> None:
        """Write the whole video. Finished chunks stay in `work`, so that a later call can resume."""
        chunks = self._plan.chunks
        pieces = [work / f"plain-{index:05}.ts" for index in range(len(chunks))]
        for index, (chunk, piece) in enumerate(zip(chunks, pieces, strict=True)):
            if not piece.exists():
                with staged(work) as scratch:
                    share = sub_progress(progress, index / len(pieces), (index + 1) / len(pieces))
                    self._write_piece(scratch / piece.name, chunk, 0, share)
                    flush(scratch)
        join([piece for piece in pieces if piece.exists()], target, self._plan.recording.duration_s)

    def write_clip(self, target: Path, start_s: float, end_s: float, progress: Progress = no_progress) -> None:
        """Write a time range of the recording as a redacted video with no overlay."""
        chunk = range(*np.searchsorted(self._plan.times, (start_s, end_s)))
        piece = target.with_suffix(".ts")
        if chunk:
            self._write_piece(piece, chunk, start_s, progress)
        if not piece.exists():
            raise BadInput("No frame of the recording could be read in that time range. Choose a longer one.")
        join([piece], target, end_s - start_s)
        piece.unlink()

    def _write_piece(self, path: Path, chunk: range, zero_s: float, progress: Progress) -> None:
        """Encode a chunk, with timestamps counted from `zero_s`."""
        plan, machine = self._plan, self._machine
        numbers, size = plan.analysed[chunk.start : chunk.stop], plan.framing.canvas_size
        with (
            closing(prefetch(self._frames(chunk))) as frames,
            write_piece(path, size, 1 / plan.interval_s, machine.encoder, machine.threads) as encode,
        ):
            for frame in frames:
                encode(frame.image.canvas, frame.time_s - zero_s)
                progress(int(np.searchsorted(numbers, frame.index, side="right")) / len(numbers))

    def _frames(self, chunk: range) -> Iterator[Frame]:
        """Yield the chunk's frames, redacted."""
        plan, analyzer, machine = self._plan, self._analyzer, self._machine
        for frame in search_chunk(plan, chunk, analyzer, machine) if analyzer else read_chunk(plan, chunk, machine):
            if plan.analysed[chunk[0]] <= frame.index <= plan.analysed[chunk[-1]]:
                found = frame.redactions if isinstance(frame, LabelledFrame) else []
                redactions = self._redactions.during(*frame.time_range) + found
                plan.redactor.redact(writable_planes(frame.image.canvas), redactions)
                yield frame


def find_redactions(plan: Plan, results: Path, progress: Progress = no_progress) -> list[Redaction]:
    """Return the automatic redactions of results that were never checked for text, before the user's edits."""
    machine = find_machine(plan.framing.canvas_size, draws_overlay=False)
    analyzer, found = Analyzer(plan.framing, plan.field, plan.options, machine), gap_redactions(_read_report(results))
    for chunk in plan.chunks:
        findings = []
        for frame in search_chunk(plan, chunk, analyzer, machine):
            findings.append((frame.findings, frame.time_range))
            progress(frame.time_s / plan.recording.duration_s)
        found += merge_findings(findings)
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

    Images are read from the recording again, so an area can also be restored. Figures and episodes do not change.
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
    framing, count = _stored_framing(plan, Store(results).geometry), store.count_files(results)

    def new_key_frames(times_s: Sequence[float]) -> Iterator[tuple[int, np.ndarray, list[Redaction]]]:
        numbers = np.searchsorted(times, np.subtract(times_s, 1e-4)).clip(max=len(times) - 1).tolist()
        positions = {number: position for position, number in enumerate(numbers)}
        changed = [
            n
            for n in positions
            if before is None or old.during(*plan.time_range_of(n)) != new.during(*plan.time_range_of(n))
        ]
        pending = set(changed)
        for image in scale_frames(plan.recording.frames(np.array(changed, int), threads_per_chunk()), framing):
            pending.discard(image.number)
            yield positions[image.number], image.rgb, new.during(*plan.time_range_of(image.number))
        for number in pending:  # it no longer decodes, and its earlier image must not stay
            yield positions[number], np.zeros((*framing.rgb_size[::-1], 3), np.uint8), []

    (target / store.FOLDER).mkdir()
    for index in range(count):
        store.copy_redacted(
            store.mask_file_path(results, index), store.mask_file_path(target, index), after, new_key_frames
        )
        progress((index + 1) / count)


def _stored_framing(plan: Plan, geometry: Geometry) -> Framing:
    """Return the framing of the stored masks. The plan's differs if it was made with another model or release."""
    zoom = np.tile(np.divide(plan.framing.canvas_size, geometry.display_size), 2)
    left, top, width, height = (2 * np.round(np.multiply(geometry.box, zoom) / 2)).astype(int).tolist()
    return replace(plan.framing, crop=(left, top, width, height), rgb_size=geometry.size)


class _Overlay(PlainVideo):
    """The overlay, drawn from the stored masks."""

    def __init__(self, plan: Plan, report: Report, masks: Store) -> None:
        super().__init__(plan, report)
        self._masks = masks

    def _frames(self, chunk: range) -> Iterator[Frame]:
        geometry, times = self._masks.geometry, self._plan.times
        painter, marker = Painter(geometry, self._plan.framing.canvas_size), SpreadMarker(geometry)
        observations = self._masks.read(times[chunk[0]] - WARM_UP_S, times[chunk[-1]])
        stored = next(observations, None)
        for frame in super()._frames(chunk):
            while stored and stored.frame <= frame.index:
                masks = stored.instrument, stored.blood, stored.excluded
                view = View(stored.frame, stored.time_s, stored.status, frame.image.rgb, *masks)
                marks = marker.marks(stored) if stored.status == "ok" else ()
                if stored.frame == frame.index:
                    painter.paint(writable_planes(frame.image.canvas), view, marks)
                else:
                    painter.warm_up(view)
                stored = next(observations, None)
            yield frame
