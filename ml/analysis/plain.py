"""The recording with nothing drawn on it, in the overlay's format and concealed as the overlay is."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ml.analysis import status
from ml.analysis.machine import find_machine
from ml.analysis.model_masks import ModelMasks
from ml.analysis.plan import Plan
from ml.analysis.report.types import Gap
from ml.analysis.stretch import with_margins
from ml.analysis.threads import ahead
from ml.errors import BadInput
from ml.files import flush, staged
from ml.progress import Progress, no_progress, portion
from ml.video.conceal import Border, blur
from ml.video.encode import join, write_piece
from ml.video.pictures import Picture, planes_of, to_pictures

ROUNDING_S = 0.001  # of the times in report.json


@dataclass(frozen=True)
class Concealed:
    """What an analysis knows must not be shown."""

    gaps: Sequence[Gap]
    glimpses: Sequence[int] | None  # measured frames that it blurred; None if it did not judge or note every frame


class PlainVideo:
    def __init__(self, plan: Plan, concealed: Concealed) -> None:
        """`plan` is that of a full analysis. Where the glimpses are not known, its models judge each frame anew."""
        cv2.setNumThreads(1)
        self._plan, self._machine = plan, find_machine(plan.framing.canvas_size, draws_overlay=True)
        self._judge = ModelMasks(plan, self._machine) if concealed.glimpses is None else None
        self._hidden = np.zeros(len(plan.recording.times), bool)
        self._hidden[list(concealed.glimpses or ())] = True
        for gap in concealed.gaps:
            first, stop = np.searchsorted(plan.recording.times, (gap.start_s - ROUNDING_S, gap.end_s - ROUNDING_S))
            self._hidden[first:stop] = True

    def write_all(self, target: Path, work: Path, progress: Progress = no_progress) -> None:
        """Finished stretches stay in `work`, from which it resumes."""
        stretches = self._plan.stretches
        pieces = [work / f"plain-{index:05}.ts" for index in range(len(stretches))]
        for index, (own, piece) in enumerate(zip(stretches, pieces, strict=True)):
            if not piece.exists():
                with staged(work) as scratch:
                    share = portion(progress, index / len(pieces), (index + 1) / len(pieces))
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
        border = Border(plan.field, size)
        with (
            closing(ahead(self._judged(own))) as pictures,
            write_piece(path, size, 1 / plan.interval_s, machine.encoder, machine.threads) as encode,
        ):
            for picture, private in pictures:
                if numbers[0] <= picture.number <= numbers[-1]:
                    planes = planes_of(picture.canvas)
                    if private or self._hidden[picture.number]:
                        blur(planes)
                    border.clear(planes)
                    encode(picture.canvas, plan.recording.times[picture.number] - zero_s)
                progress(int(np.searchsorted(numbers, picture.number, side="right")) / len(numbers))

    def _judged(self, own: range) -> Iterator[tuple[Picture, bool]]:
        plan, machine = self._plan, self._machine
        decoded = plan.recording.frames(with_margins(plan, own, status.REACH_S), machine.threads, machine.decoder)
        pictures = to_pictures(decoded, plan.framing)
        if self._judge is None:
            return ((picture, False) for picture in pictures)
        judged = status.with_status(self._judge.label(ahead(pictures)))
        return ((frame.picture, status.is_private(frame, verdict)) for frame, verdict in judged)
