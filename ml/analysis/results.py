"""Joins finished stretches into a folder of results."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ml.analysis import store
from ml.analysis.checkpoints import DAMAGED, FOUND, MASKS, OVERLAY, Checkpoints
from ml.analysis.describe import describe
from ml.analysis.notices import mask_notices, method_notices, recording_notices
from ml.analysis.own_masks import list_masks
from ml.analysis.plan import Plan
from ml.analysis.report.types import Model, Redaction, Video
from ml.errors import BadInput
from ml.files import staged
from ml.progress import Progress
from ml.redaction.edits import REDACTIONS, apply_edits, merge
from ml.segment.bundle import Bundle
from ml.segment.selection import assign_classes
from ml.video.encode import join
from ml.video.source import Part

OVERLAY_FILE = "overlay.mp4"


def check_target(parts: Sequence[Part], out: Path) -> None:
    for part in parts:
        if (out / OVERLAY_FILE).exists() and part.path.samefile(out / OVERLAY_FILE):
            raise BadInput(f"{part.name}: the results would replace it; choose another folder for them")


def join_stretches(checkpoints: Checkpoints, out: Path, progress: Progress) -> None:
    plan = checkpoints.plan
    folders = [checkpoints.folder_of(index) for index in range(len(plan.stretches))]
    damaged = np.concatenate([np.load(folder / DAMAGED) for folder in folders])
    found = merge(each for folder in folders for each in REDACTIONS.validate_json((folder / FOUND).read_bytes()))
    with staged(out) as scratch:
        (scratch / store.FOLDER).mkdir()
        for index, folder in enumerate(folders):
            shutil.copyfile(folder / MASKS, store.stretch_path(scratch, index))
        store.write_about(scratch, about(plan, damaged, found))
        describe(scratch, scratch, progress=progress)
        if plan.options.draws_overlay:
            pieces = [piece for folder in folders if (piece := folder / OVERLAY).exists()]  # a stretch may be all lost
            join(pieces, scratch / OVERLAY_FILE, plan.recording.duration_s)
    _remove_earlier(out, len(folders), plan.options.draws_overlay)


def _remove_earlier(out: Path, stretches: int, has_overlay: bool) -> None:
    """What an earlier analysis left in the same folder would pass for part of this one."""
    if not has_overlay:
        (out / OVERLAY_FILE).unlink(missing_ok=True)
    while (stale := store.stretch_path(out, stretches)).exists():
        stale.unlink()
        stretches += 1


def about(plan: Plan, damaged: np.ndarray, found: Sequence[Redaction] = ()) -> dict[str, Any]:
    """The keys of report.json that do not come from the masks."""
    options, recording = plan.options, plan.recording
    notices = list(recording_notices(plan, damaged))
    if options.masks:
        masks = list_masks(options.masks)
        model = Model(name="own masks")
        notices += [*method_notices(plan, list(masks)), *mask_notices(plan, masks)]
    else:
        shares = assign_classes(options.models)
        model = _model([bundle for bundle, _ in shares])
        notices += method_notices(plan, [name for _, classes in shares for name in classes])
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


def _model(bundles: Sequence[Bundle]) -> Model:
    """A pair's names, checksums and licences are joined by " + ", in one order."""
    return Model(
        name=" + ".join(bundle.card.name for bundle in bundles),
        sha256=" + ".join(bundle.sha256 for bundle in bundles),
        licence=" + ".join(dict.fromkeys(bundle.card.licence for bundle in bundles if bundle.card.licence)),
        limits=list(dict.fromkeys(limit for bundle in bundles for limit in bundle.card.limits)),
    )
