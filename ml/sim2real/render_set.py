"""Renders a dataset."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ml.errors import BadInput
from ml.progress import Progress, no_progress, sub_progress
from ml.sim2real.backgrounds import MAX_UPSCALE, Backgrounds
from ml.sim2real.folder import SHEET, SyntheticFolder, SyntheticMetadata, contact_sheet, outline_mask
from ml.sim2real.render.instruments import Instrument
from ml.sim2real.render.tissue import ProceduralBackgrounds
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sources import Sources
from ml.sim2real.stills import random_still

SHEET_FRAMES, COLUMNS = 20, 4
GATHER_SHARE = 0.1  # share of the progress spent on reading real frames


def check_render(settings: RenderSettings, sources: Sources, custom: Sequence[Instrument]) -> None:
    """Raise BadInput if the set cannot be rendered. This check is fast."""
    if not settings.instruments and not custom:
        raise BadInput("there is nothing to render: choose a built-in instrument, or bring a mesh")
    if sources:
        sources.check(round(settings.width / MAX_UPSCALE), round(settings.height / MAX_UPSCALE))


def render_set(
    settings: RenderSettings,
    sources: Sources,
    out: Path,
    custom: Sequence[Instrument] = (),
    progress: Progress = no_progress,
) -> SyntheticMetadata:
    """Render a dataset into `out`, skipping existing frames. With no sources, the tissue is procedural."""
    check_render(settings, sources, custom)
    meshes = [hashlib.sha256(instrument.mesh.corners.tobytes()).hexdigest() for instrument in custom]
    made_from = settings.model_dump(mode="json", exclude={"count"}) | {"real": sources.fingerprint, "meshes": meshes}
    size = settings.width, settings.height
    folder = SyntheticFolder(out, SyntheticMetadata(kind="rendered", made_from=made_from))
    if folder.earlier and folder.earlier.complete and folder.earlier.frames >= settings.count:
        return folder.earlier
    gathering = sub_progress(progress, 0, GATHER_SHARE)
    real = Backgrounds(sources.gather(gathering, use_labels=True, size=size), *size) if sources else None
    backgrounds = real or ProceduralBackgrounds(*size, settings.seed)
    folder.begin()
    shown = []
    for index in range(settings.count):
        progress(GATHER_SHARE + (1 - GATHER_SHARE) * index / settings.count)
        if index >= SHEET_FRAMES and folder.image_path(index).exists():
            continue
        rng = np.random.default_rng([settings.seed, index])
        rgb, mask = random_still(rng, backgrounds, settings.instruments, custom)
        folder.add(index, rgb, mask)
        if index < SHEET_FRAMES:
            shown.append(outline_mask(rgb, mask) if index >= SHEET_FRAMES - COLUMNS else rgb)
        if index + 1 == min(SHEET_FRAMES, settings.count):
            folder.write(SHEET, contact_sheet(shown, COLUMNS))
    progress(1)
    return folder.finish(background_cases=real.cases if real else [])
