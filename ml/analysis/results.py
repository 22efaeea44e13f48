"""Joins finished chunks into a folder of results, with the notices for its report."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ml.analysis import store
from ml.analysis.checkpoints import DAMAGED, FOUND, MASKS, OVERLAY, Checkpoints
from ml.analysis.describe import describe
from ml.analysis.own_masks import list_masks
from ml.analysis.plan import Plan
from ml.analysis.report.style import format_time
from ml.analysis.report.types import Model, Redaction, Video
from ml.classes import CLASSES, ClassName
from ml.files import staged
from ml.progress import Progress
from ml.redaction.edits import REDACTIONS, apply_edits, merge
from ml.segment.bundle import Bundle
from ml.segment.selection import assign_classes
from ml.video.encode import join

OVERLAY_FILE = "overlay.mp4"
MAX_LISTED_RANGES = 5
MIN_SEPARATION_S = 2.0  # errors closer than this are reported as one time range
GAP_FACTOR = 2.5  # an interval this many times the usual longest one is a gap


def join_chunks(checkpoints: Checkpoints, out: Path, progress: Progress) -> None:
    """Write the mask store, reports and overlay into `out`, from the checkpoints of all chunks."""
    plan = checkpoints.plan
    folders = [checkpoints.folder_of(index) for index in range(len(plan.chunks))]
    damaged = np.concatenate([np.load(folder / DAMAGED) for folder in folders])
    found = merge(each for folder in folders for each in REDACTIONS.validate_json((folder / FOUND).read_bytes()))
    with staged(out) as scratch:
        (scratch / store.FOLDER).mkdir()
        for index, folder in enumerate(folders):
            shutil.copyfile(folder / MASKS, store.mask_file_path(scratch, index))
        store.write_about(scratch, build_about(plan, damaged, found))
        describe(scratch, scratch, progress=progress)
        if plan.options.draws_overlay:
            pieces = [
                piece for folder in folders if (piece := folder / OVERLAY).exists()
            ]  # a damaged chunk may have none
            join(pieces, scratch / OVERLAY_FILE, plan.recording.duration_s)
    # Files of an earlier analysis in the same folder would look like part of this one.
    if not plan.options.draws_overlay:
        (out / OVERLAY_FILE).unlink(missing_ok=True)
    for index in range(len(folders), store.count_files(out)):
        store.mask_file_path(out, index).unlink(missing_ok=True)


def build_about(plan: Plan, damaged: np.ndarray, found: Sequence[Redaction] = ()) -> dict[str, Any]:
    """Return the keys of report.json that do not come from the masks."""
    options, recording = plan.options, plan.recording
    notices = list(_recording_notices(plan, damaged))
    if options.masks:
        masks, model, total = list_masks(options.masks), Model(name="own masks"), len(plan.analysed)
        notices += _warnings_about_options(plan, list(masks))
        for name, numbers in masks.items():
            if missing := len(np.setdiff1d(plan.analysed, list(numbers))):
                notices.append(
                    f"{missing} of the {total} analysed frames have no {name} mask, and so no {name} figures."
                )
    else:
        assigned = assign_classes(options.models)
        model = _describe_models([bundle for bundle, _ in assigned])
        notices += _warnings_about_options(plan, [name for _, classes in assigned for name in classes])
    width, height = plan.layout.display_size
    video = Video(
        width=width,
        height=height,
        duration_s=recording.duration_s,
        frames=len(recording.times),
        field_px=plan.geometry.field_px,
    )
    applied = apply_edits(found, options.redactions, options.restored)
    redactions = [each.model_dump() | {"end_s": min(each.end_s, recording.duration_s)} for each in applied]
    return {
        "title": options.title,
        "video": video.model_dump(),
        "model": model.model_dump(),
        "settings": {"quick_look": options.quick, "bench": options.measures_outside},
        "notices": notices,
        "redactions": redactions if options.redact else redactions or None,
    }


def _describe_models(bundles: Sequence[Bundle]) -> Model:
    """Return the report's `model` entry. Several models' names, checksums and licences are joined by " + "."""
    return Model(
        name=" + ".join(bundle.card.name for bundle in bundles),
        sha256=" + ".join(bundle.sha256 for bundle in bundles),
        licence=" + ".join(dict.fromkeys(bundle.card.licence for bundle in bundles if bundle.card.licence)),
        limits=list(dict.fromkeys(limit for bundle in bundles for limit in bundle.card.limits)),
    )


def _recording_notices(plan: Plan, damaged: np.ndarray) -> Iterator[str]:
    """Yield notices about the recording, given the numbers of its lost or corrupt frames.

    Parts are named by number, because a file name may identify a patient.
    """
    recording = plan.recording
    for number, (index, start_s) in enumerate(zip(recording.indexes, recording.starts_s, strict=False), 1):
        name = f"Part {number} of {len(recording.parts)}" if len(recording.parts) > 1 else "The file"
        if index.lost_start_s:
            yield f"{name} starts before a key frame, so its first {index.lost_start_s:.1f} s could not be read."
        if index.lost_end_s:
            end = format_time(start_s + index.duration_s)
            yield f"{name} is cut short at {end}: its last {index.lost_end_s:.1f} s are missing."
        if len(jumps := index.jumps + start_s):
            where = _format_ranges(jumps, jumps)
            yield f"{name} has a leap in its clock {where}. Times go on as if nothing were missing."
        steps, times = np.diff(index.times), index.times + start_s
        if len(steps) and len(gaps := np.flatnonzero(steps > GAP_FACTOR * np.percentile(steps, 90))):
            yield f"{name} has no frames {_format_ranges(times[gaps], times[gaps + 1])}."
    if len(damaged):
        times = recording.times[damaged]
        count = f"{len(times)} frames are" if len(times) > 1 else "1 frame is"
        yield f"The recording is damaged {_format_ranges(times, times)}: {count} missing or faulty there."
    if plan.layout.stereo:
        eye = "left" if plan.layout.stereo == "side_by_side" else "top"
        yield f"The recording is in stereo. Only the {eye} eye was analysed, and pixels are that eye's."


def _warnings_about_options(plan: Plan, classes: Sequence[ClassName]) -> Iterator[str]:
    if plan.options.quick:
        yield (
            f"This is a quick look at one frame every {plan.interval_s:.1f} s. It may miss a brief bleed, "
            "and its frame-to-frame figures cannot be compared with those of a full analysis."
        )
    if not plan.options.redact:
        yield "Automatic redaction was turned off, so the pictures may show names, faces and the operating room."
    for name in CLASSES:
        if name not in classes:
            reason = "the masks have no folder for it" if plan.options.masks else "the model does not find it"
            yield f"The class “{name}” was not measured, since {reason}."


def _format_ranges(starts: np.ndarray, ends: np.ndarray) -> str:
    """Return time ranges as text, such as "at 0:04, from 0:10 to 0:12". Close ranges are joined."""
    firsts = np.flatnonzero(np.append(True, starts[1:] - ends[:-1] > MIN_SEPARATION_S))
    spans = zip(map(format_time, starts[firsts]), map(format_time, ends[np.append(firsts[1:], 0) - 1]), strict=True)
    places = [f"at {start}" if start == end else f"from {start} to {end}" for start, end in spans]
    more = f", and in {len(places) - MAX_LISTED_RANGES} more places" if len(places) > MAX_LISTED_RANGES else ""
    return ", ".join(places[:MAX_LISTED_RANGES]) + more
