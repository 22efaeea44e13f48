"""The redacted recording with nothing drawn on it, in the overlay's format."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from ml.analysis.analyzer import LOOK_AHEAD_S, Analyzer
from ml.analysis.chunks import read_chunk
from ml.analysis.frames import Frame, LabelledFrame
from ml.analysis.machine import Machine, find_machine, prefetch
from ml.analysis.plan import Plan
from ml.analysis.report.types import Redaction, Report
from ml.errors import BadInput
from ml.files import flush, staged
from ml.progress import Progress, no_progress, sub_progress
from ml.redaction.edits import Timeline, apply_edits
from ml.redaction.insets import HOLD_S
from ml.video.encode import join, write_piece
from ml.video.scaling import writable_planes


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
        chunks = self._plan.stretches
        pieces = [work / f"plain-{index:05}.ts" for index in range(len(chunks))]
        for index, (chunk, piece) in enumerate(zip(chunks, pieces, strict=True)):
            if not piece.exists():
                with staged(work) as scratch:
                    share = sub_progress(progress, index / len(pieces), (index + 1) / len(pieces))
                    self._write_piece(scratch / piece.name, chunk, 0, share)
                    flush(scratch)
        join([piece for piece in pieces if piece.exists()], target, self._plan.recording.duration_s)

    def write_clip(self, target: Path, start_s: float, end_s: float, progress: Progress = no_progress) -> None:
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
