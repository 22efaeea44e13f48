"""Reads one chunk of a recording, passes it through the Analyzer, and writes the results as a checkpoint."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np

from ml.analysis.analyzer import LOOK_AHEAD_S, LOOK_BACK_S, AnalyzedFrame, Analyzer
from ml.analysis.checkpoints import DAMAGED, FOUND, MASKS, OVERLAY
from ml.analysis.frames import Frame
from ml.analysis.machine import Machine
from ml.analysis.overlay.painter import Painter
from ml.analysis.plan import Plan
from ml.analysis.report.types import Redaction
from ml.analysis.store import StoreWriter
from ml.progress import Progress
from ml.redaction.edits import REDACTIONS, Finding, merge
from ml.redaction.search import to_redactions
from ml.video.encode import write_piece
from ml.video.scaling import scale_frames, writable_planes

SPARE_FRAMES = 2  # deinterlacing and a two-frame model use a neighbouring frame, however far away it is


def read_chunk(plan: Plan, chunk: range, machine: Machine, before_s: float = 0, after_s: float = 0) -> Iterator[Frame]:
    """Yield the frames to analyse in a chunk, and in a margin on either side."""
    start = np.searchsorted(plan.times, plan.times[chunk[0]] - before_s) - SPARE_FRAMES
    stop = np.searchsorted(plan.times, plan.times[chunk[-1]] + after_s, side="right") + SPARE_FRAMES
    decoded = plan.recording.frames(plan.analysed[max(0, int(start)) : stop], machine.threads, machine.decoder)
    for image in scale_frames(decoded, plan.framing):
        time_s, end_s = plan.time_range_of(image.number)
        yield Frame(image.number, time_s, image, end_s)


def run_chunk(plan: Plan, chunk: range, analyzer: Analyzer, machine: Machine, folder: Path, progress: Progress) -> None:
    """Write a chunk's checkpoint files. Frames around it are analysed too, so that the seams change no result."""
    numbers, intact, findings = plan.analysed[chunk.start : chunk.stop], [], []
    frames = read_chunk(plan, chunk, machine, LOOK_BACK_S, LOOK_AHEAD_S)
    with ExitStack() as sinks:
        results = sinks.enter_context(closing(analyzer.analyze(frames, until_s=plan.times[chunk[-1]])))
        store = sinks.enter_context(StoreWriter(folder / MASKS, plan.geometry))
        overlay = _open_overlay(folder / OVERLAY, plan, numbers[0], machine)
        draw = sinks.enter_context(overlay) if plan.options.draws_overlay else None
        for result in results:
            frame = result.frame
            if draw:
                draw(result)
            if frame.index >= numbers[0]:
                store.add(result.observation, result.view.rgb, frame.redactions)
                findings.append((frame.findings, frame.time_range))
                intact += [] if frame.image.damaged else [frame.index]
            progress(int(np.searchsorted(numbers, frame.index, side="right")) / len(numbers))
    np.save(folder / DAMAGED, np.setdiff1d(numbers, intact))
    (folder / FOUND).write_bytes(REDACTIONS.dump_json(merge_findings(findings)))


def merge_findings(frames: Iterable[tuple[tuple[Finding, ...], tuple[float, float]]]) -> list[Redaction]:
    """Return merged automatic redactions, given the findings and time range of each frame in order."""
    found = []
    for findings, run in groupby(frames, lambda frame: frame[0]):
        ranges = [time_range for _, time_range in run]
        found += to_redactions(findings, ranges[0][0], ranges[-1][1])
    return merge(found)


@contextmanager
def _open_overlay(path: Path, plan: Plan, first: int, machine: Machine) -> Iterator[Callable[[AnalyzedFrame], None]]:
    """Yield a function that redacts, paints and encodes a frame. Frames before `first` only warm up the painter."""
    size = plan.framing.canvas_size
    painter = Painter(plan.geometry, size)

    def draw(result: AnalyzedFrame) -> None:
        frame, view, observation = result
        if frame.index < first:
            painter.warm_up(view)
            return
        planes = writable_planes(frame.image.canvas)
        plan.redactor.redact(planes, frame.redactions)
        painter.paint(planes, view, observation.marks)
        encode(frame.image.canvas, frame.time_s)

    with write_piece(path, size, 1 / plan.interval_s, machine.encoder, max(1, machine.threads // 2)) as encode:
        yield draw
