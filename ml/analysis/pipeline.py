"""Analyses a case: the one entry point of the command line and of the workers."""

from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event

import cv2

from ml.analysis.checkpoints import Checkpoints
from ml.analysis.labelled import MaskSource
from ml.analysis.machine import find_machine
from ml.analysis.memory import give_back
from ml.analysis.model_masks import ModelMasks
from ml.analysis.options import Options
from ml.analysis.own_masks import OwnMasks, list_masks
from ml.analysis.results import check_target, join_stretches
from ml.analysis.stretch import run_stretch
from ml.files import resumable
from ml.progress import Progress, no_progress, sub_progress
from ml.redaction.edits import check_redaction
from ml.video.recording import check_parts
from ml.video.source import Part

FIRST_PASS = 0.97  # of the time
REPORT_EVERY_S = 0.2
DEFAULTS = Options()


def analyze(
    parts: Sequence[Part],
    out: Path,
    options: Options = DEFAULTS,
    *,
    work: Path | None = None,
    progress: Progress = no_progress,
) -> None:
    """Writes the results into `out`, whole or not at all, resuming from the checkpoints in `work`.

    `progress` is called on this thread, and an exception from it stops the analysis.
    """
    _check(parts, options)
    check_target(parts, out)
    with resumable(out, work) as folder:
        checkpoints = Checkpoints(folder, parts, options)
        for redaction in (*options.redactions, *options.restored):
            check_redaction(redaction, checkpoints.plan.layout.display_size, checkpoints.plan.recording.duration_s)
        _run(checkpoints, range(len(checkpoints.plan.stretches)), sub_progress(progress, 0, FIRST_PASS))
        join_stretches(checkpoints, out, sub_progress(progress, FIRST_PASS, 1))


def count_stretches(parts: Sequence[Part], options: Options, work: Path) -> int:
    _check(parts, options)
    return len(Checkpoints(work, parts, options).plan.stretches)


def analyze_stretch(
    parts: Sequence[Part], options: Options, work: Path, index: int, progress: Progress = no_progress
) -> None:
    """Does one stretch for the worker that runs `analyze` with the same `work`, unless it is done."""
    _run(Checkpoints(work, parts, options), [index], progress)


def _check(parts: Sequence[Part], options: Options) -> None:
    check_parts(parts)
    if options.masks:
        list_masks(options.masks)


def _run(checkpoints: Checkpoints, indexes: Sequence[int], progress: Progress) -> None:
    plan = checkpoints.plan
    done = {index: float(checkpoints.has(index)) for index in indexes}
    if all(done.values()):
        return
    cv2.setNumThreads(1)  # the stages already fill the cores, and its pool only spins on pictures this small
    machine = find_machine(plan.framing.canvas_size, plan.options.draws_overlay)
    source: MaskSource = ModelMasks(plan, machine)
    if plan.options.masks:
        source = OwnMasks(plan.options.masks, plan, source)
    stop = Event()

    def run(index: int) -> None:
        def note(share: float) -> None:
            if stop.is_set():
                raise CancelledError
            done[index] = share

        note(0)
        if not checkpoints.has(index):  # another worker may have done it by now
            with checkpoints.writing(index) as folder:
                run_stretch(plan, plan.stretches[index], source, machine, folder, note)
            give_back()
        note(1)

    with ThreadPoolExecutor(machine.lanes) as lanes:
        try:
            pending = {lanes.submit(run, index) for index in indexes if not done[index]}
            while pending:
                ended, pending = wait(pending, REPORT_EVERY_S, FIRST_EXCEPTION)
                for stretch in ended:
                    stretch.result()
                progress(sum(done.values()) / len(done))
        finally:
            stop.set()
