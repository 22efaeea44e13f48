"""The file driver: analyses a recording in chunks, with checkpoints. The command line and the workers both use it."""

import ctypes
import gc
import platform
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event

import cv2

from ml.analysis.analyzer import Analyzer
from ml.analysis.checkpoints import Checkpoints, publish_folder
from ml.analysis.chunks import run_chunk
from ml.analysis.machine import find_machine
from ml.analysis.options import Options
from ml.analysis.own_masks import check_mask_numbers, list_masks
from ml.analysis.results import OVERLAY_FILE, join_chunks
from ml.errors import BadInput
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
    """Write a recording's results into `out`, completely or not at all, resuming from the checkpoints in `work`.

    `progress` is called on this thread, and an exception from it stops the analysis.
    """
    _check_inputs(parts, options)
    for part in parts:
        if (out / OVERLAY_FILE).exists() and part.path.samefile(out / OVERLAY_FILE):
            raise BadInput(f"{part.name}: the results would replace it; choose another folder for them")
    with resumable(out, work) as folder:
        checkpoints = Checkpoints(folder, parts, options)
        plan = checkpoints.plan
        if options.masks:
            check_mask_numbers(options.masks, len(plan.recording.times))
        for redaction in (*options.redactions, *options.restored):
            check_redaction(redaction, plan.layout.display_size, plan.recording.duration_s)
        _run_chunks(checkpoints, range(len(plan.chunks)), sub_progress(progress, 0, FIRST_PASS))
        join_chunks(checkpoints, out, sub_progress(progress, FIRST_PASS, 1))


def count_chunks(parts: Sequence[Part], options: Options, work: Path) -> int:
    _check_inputs(parts, options)
    return len(Checkpoints(work, parts, options).plan.chunks)


def analyze_chunk(
    parts: Sequence[Part], options: Options, work: Path, index: int, progress: Progress = no_progress
) -> None:
    """Write one chunk's checkpoint, if it is missing, for the worker that runs `analyze` with the same `work`."""
    _run_chunks(Checkpoints(work, parts, options), [index], progress)


def _check_inputs(parts: Sequence[Part], options: Options) -> None:
    check_parts(parts)
    if options.masks:
        list_masks(options.masks)


def _run_chunks(checkpoints: Checkpoints, indexes: Sequence[int], progress: Progress) -> None:
    """Write the checkpoints that are missing for these chunks, in parallel."""
    plan = checkpoints.plan
    done = {index: float(checkpoints.folder_of(index).exists()) for index in indexes}
    if all(done.values()):
        return
    cv2.setNumThreads(1)  # the stages already fill the cores, and OpenCV's threads gain nothing on small images
    machine = find_machine(plan.framing.canvas_size, plan.options.draws_overlay)
    analyzer = Analyzer(plan.framing, plan.field, plan.options, machine)
    stop = Event()

    def run(index: int) -> None:
        def report(share: float) -> None:
            if stop.is_set():
                raise CancelledError
            done[index] = share

        report(0)
        if not checkpoints.folder_of(index).exists():  # another worker may have done it by now
            with publish_folder(checkpoints.folder_of(index)) as folder:
                run_chunk(plan, plan.chunks[index], analyzer, machine, folder, report)
            _free_memory()
        report(1)

    with ThreadPoolExecutor(machine.parallel_chunks) as pool:
        try:
            pending = {pool.submit(run, index) for index in indexes if not done[index]}
            while pending:
                ended, pending = wait(pending, REPORT_EVERY_S, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                progress(sum(done.values()) / len(done))
        finally:
            stop.set()


def _free_memory() -> None:
    """Return a chunk's memory to the system. PyAV's filter graphs have reference cycles, and glibc keeps freed heap."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
