"""Renders a dataset."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ml.errors import BadInput
from ml.progress import Progress, no_progress, portion
from ml.sim2real.backgrounds import MOST_ENLARGED, Backgrounds
from ml.sim2real.folder import SHEET, Note, SyntheticFolder, as_jpeg
from ml.sim2real.render.instruments import Instrument
from ml.sim2real.render.tissue import MadeUpBackgrounds
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sheet import outlined, sheet
from ml.sim2real.sources import Sources
from ml.sim2real.stills import random_still

SHOWN, COLUMNS = 20, 4
GATHERING = 0.1  # its share of the time


def check_render(settings: RenderSettings, sources: Sources, own: Sequence[Instrument]) -> None:
    """Refuses, in a moment, what could not be rendered."""
    if not settings.instruments and not own:
        raise BadInput("there is nothing to render: choose a built-in instrument, or bring a mesh")
    if sources:
        sources.check(round(settings.width / MOST_ENLARGED), round(settings.height / MOST_ENLARGED))


def render_set(
    settings: RenderSettings,
    sources: Sources,
    out: Path,
    own: Sequence[Instrument] = (),
    progress: Progress = no_progress,
) -> Note:
    """Writes frames into `out`, skipping those that an earlier run left. With no sources, the tissue is made up."""
    check_render(settings, sources, own)
    meshes = [hashlib.sha256(instrument.mesh.corners.tobytes()).hexdigest() for instrument in own]
    made_from = settings.model_dump(mode="json", exclude={"count"}) | {"real": sources.fingerprint, "meshes": meshes}
    size = settings.width, settings.height
    folder = SyntheticFolder(out, Note(kind="rendered", made_from=made_from))
    if folder.earlier and folder.earlier.complete and folder.earlier.frames >= settings.count:
        return folder.earlier
    gathering = portion(progress, 0, GATHERING)
    real = Backgrounds(sources.gather(gathering, use_labels=True, size=size), *size) if sources else None
    scenery = real or MadeUpBackgrounds(*size, settings.seed)
    folder.begin()
    shown = []
    for index in range(settings.count):
        progress(GATHERING + (1 - GATHERING) * index / settings.count)
        if index >= SHOWN and folder.image(index).exists():
            continue
        rng = np.random.default_rng([settings.seed, index])
        rgb, mask = random_still(rng, scenery, settings.instruments, own)
        folder.add(index, rgb, mask)
        if index < SHOWN:
            shown.append(outlined(rgb, mask) if index >= SHOWN - COLUMNS else rgb)
        if index + 1 == min(SHOWN, settings.count):
            folder.write(SHEET, as_jpeg(sheet(shown, COLUMNS)))
    progress(1)
    return folder.finish(background_cases=real.cases if real else [])
