"""Decodes and labels a chunk's frames, and finds what must be hidden in each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ml.analysis import status
from ml.analysis.labelled import MaskSource
from ml.analysis.machine import Machine
from ml.analysis.plan import Plan
from ml.analysis.report.types import Redaction
from ml.analysis.threads import ahead
from ml.classes import ClassName
from ml.redaction.edits import Timeline, apply_edits, merge
from ml.redaction.search import MAX_LAG_S, Finding, to_redactions, with_findings
from ml.video.scaling import ScaledFrame, scale_frames
from ml.view import Status

SPARE_FRAMES = 2  # deinterlacing and a second input look at a neighbour, however far away it is
WHOLE_FRAME = Finding("outside", None)


@dataclass(frozen=True)
class Screened:
    picture: ScaledFrame
    time_s: float
    status: Status
    masks: dict[ClassName, np.ndarray]  # empty unless the status is `ok`
    blood_probability: np.ndarray | None
    findings: tuple[Finding, ...]


class Screening:
    """One pass over a chunk, which is a range of places in `plan.analysed`."""

    def __init__(self, plan: Plan, chunk: range) -> None:
        self._plan, self._chunk = plan, chunk
        self._manual, self._restored = Timeline(plan.options.redactions), Timeline(plan.options.restored)
        self._runs: list[tuple[tuple[Finding, ...], float, float]] = []  # findings, and the time range that has them

    @property
    def found(self) -> list[Redaction]:
        """The automatic redactions of the chunk's frames so far, before the user's edits."""
        return merge(each for run in self._runs for each in to_redactions(*run))

    def frames(
        self, source: MaskSource, machine: Machine, lead_in_s: float
    ) -> Iterator[tuple[Screened, list[Redaction]]]:
        """Yield the frames of the lead-in and the chunk, each with the redactions that apply to it."""
        plan = self._plan
        first, last = plan.analysed[[self._chunk[0], self._chunk[-1]]]
        frames = self._labelled(source, machine, lead_in_s)
        for frame in self._searched(frames) if plan.options.redact else frames:
            if frame.picture.number > last:
                return
            shown = plan.shown(frame.picture.number)
            if frame.picture.number >= first:
                self._record(frame.findings, *shown)
            found = to_redactions(frame.findings, *shown)
            yield frame, apply_edits(found, self._manual.during(*shown), self._restored.during(*shown))

    def _labelled(self, source: MaskSource, machine: Machine, lead_in_s: float) -> Iterator[Screened]:
        plan, options = self._plan, self._plan.options
        pictures = read_chunk(plan, self._chunk, machine, lead_in_s, max(status.REACH_S, MAX_LAG_S))
        for frame, verdict in status.with_status(source.label(ahead(pictures))):
            findings = (WHOLE_FRAME,) if options.redact and status.is_private(frame, verdict) else ()
            if verdict == "outside" and options.measures_outside:
                verdict = "ok"
            masks = frame.masks if frame.masks and verdict == "ok" else {}
            yield Screened(frame.picture, frame.time_s, verdict, masks, frame.blood_probability, findings)

    def _searched(self, frames: Iterator[Screened]) -> Iterator[Screened]:
        display_size, insets = self._plan.layout.display_size, not self._plan.options.bench
        for frame, findings in with_findings(frames, display_size, insets):
            yield replace(frame, findings=(*frame.findings, *findings))

    def _record(self, findings: tuple[Finding, ...], start_s: float, end_s: float) -> None:
        if self._runs and self._runs[-1][0] == findings:
            start_s = self._runs.pop()[1]
        self._runs.append((findings, start_s, end_s))


def read_chunk(
    plan: Plan, chunk: range, machine: Machine, before_s: float = 0, after_s: float = 0
) -> Iterator[ScaledFrame]:
    """Yield the analysed frames of a chunk, and those of a margin on either side."""
    start = np.searchsorted(plan.times, plan.times[chunk[0]] - before_s) - SPARE_FRAMES
    stop = np.searchsorted(plan.times, plan.times[chunk[-1]] + after_s, side="right") + SPARE_FRAMES
    decoded = plan.recording.frames(plan.analysed[max(0, int(start)) : stop], machine.threads, machine.decoder)
    return scale_frames(decoded, plan.framing)
