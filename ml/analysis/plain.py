"""The redacted recording with nothing drawn on it, in the overlay's format."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from ml.analysis.machine import find_machine
from ml.analysis.model_masks import ModelMasks
from ml.analysis.plan import Plan
from ml.analysis.report.types import Redaction, Report
from ml.analysis.screening import Screening, read_chunk
from ml.analysis.threads import ahead
from ml.errors import BadInput
from ml.files import flush, staged
from ml.progress import Progress, no_progress, sub_progress
from ml.redaction.edits import Timeline, apply_edits
from ml.redaction.insets import HOLD_S
from ml.video.encode import join, write_piece
from ml.video.scaling import ScaledFrame, writable_planes

LEAD_IN_S = HOLD_S + 1


def gap_redactions(report: Report) -> list[Redaction]:
    """Return redactions of the frames that were outside the body or had no picture."""
    return [Redaction(kind="outside", start_s=gap.start_s, end_s=gap.end_s, box=None) for gap in report.coverage.gaps]


class PlainVideo:
    def __init__(self, plan: Plan, report: Report) -> None:
        """`plan` is that of a full analysis. If the report does not cover every frame, each is screened again."""
        cv2.setNumThreads(1)
        self._plan, self._machine = plan, find_machine(plan.framing.canvas_size, draws_overlay=True)
        is_complete = report.redactions is not None and not report.settings.quick_look
        self._source = None if is_complete else ModelMasks(plan, self._machine)
        if (redactions := report.redactions) is None:
            redactions = apply_edits(gap_redactions(report), plan.options.redactions, plan.options.restored)
        self._redactions = Timeline(redactions)

    def write_all(self, target: Path, work: Path, progress: Progress = no_progress) -> None:
        """Finished stretches stay in `work`, from which it resumes."""
        stretches = self._plan.stretches
        pieces = [work / f"plain-{index:05}.ts" for index in range(len(stretches))]
        for index, (own, piece) in enumerate(zip(stretches, pieces, strict=True)):
            if not piece.exists():
                with staged(work) as scratch:
                    share = sub_progress(progress, index / len(pieces), (index + 1) / len(pieces))
                    self._write_piece(scratch / piece.name, own, 0, share)
                    flush(scratch)
        join([piece for piece in pieces if piece.exists()], target, self._plan.recording.duration_s)

    def write_clip(self, target: Path, start_s: float, end_s: float, progress: Progress = no_progress) -> None:
        own = range(*np.searchsorted(self._plan.times, (start_s, end_s)))
        piece = target.with_suffix(".ts")
        if own:
            self._write_piece(piece, own, start_s, progress)
        if not piece.exists():
            raise BadInput("No frame of the recording could be read in that stretch. Choose a longer one.")
        join([piece], target, end_s - start_s)
        piece.unlink()

    def _write_piece(self, path: Path, own: range, zero_s: float, progress: Progress) -> None:
        plan, machine = self._plan, self._machine
        numbers, size = plan.analysed[own.start : own.stop], plan.framing.canvas_size
        with (
            closing(ahead(self._pictures(own))) as pictures,
            write_piece(path, size, 1 / plan.interval_s, machine.encoder, machine.threads) as encode,
        ):
            for picture in pictures:
                encode(picture.canvas, plan.recording.times[picture.number] - zero_s)
                progress(int(np.searchsorted(numbers, picture.number, side="right")) / len(numbers))

    def _pictures(self, own: range) -> Iterator[ScaledFrame]:
        """Yield the chunk's frames, redacted."""
        plan = self._plan
        for picture, found in self._screened(own):
            if plan.analysed[own[0]] <= picture.number <= plan.analysed[own[-1]]:
                listed = self._redactions.during(*plan.shown(picture.number))
                plan.redactor.redact(writable_planes(picture.canvas), [*listed, *found])
                yield picture

    def _screened(self, own: range) -> Iterator[tuple[ScaledFrame, list[Redaction]]]:
        if self._source is None:
            return ((picture, []) for picture in read_chunk(self._plan, own, self._machine))
        frames = Screening(self._plan, own).frames(self._source, self._machine, LEAD_IN_S)
        return ((frame.picture, found) for frame, found in frames)
