"""Translates renders into a dataset, dropping the frames that no longer match their masks."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import nn

from ml.datasets.sample import Sample
from ml.datasets.splits import background_cases_of
from ml.errors import BadInput
from ml.progress import Progress, no_progress
from ml.sim2real.folder import SHEET, SyntheticFolder, SyntheticMetadata, add_title, contact_sheet
from ml.sim2real.gan.bundle import GeneratorBundle
from ml.sim2real.gan.domains import as_channels
from ml.sim2real.gan.fidelity import Fidelity, measure_fidelity
from ml.sim2real.gan.networks import generator_pair
from ml.sim2real.gan.plan import check_renders, read_render
from ml.sim2real.sources import fingerprint_samples
from ml.training.device import choose_device

FIDELITY_CSV = "fidelity.csv"
SHEET_ROWS = 6
SAVE_EVERY = 50  # frames


@torch.no_grad()
def apply_generator(generator: nn.Module, rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Run a CycleGAN generator on an image and its instrument mask, and return the restyled RGB image."""
    channels = torch.from_numpy(as_channels(rgb, mask))[None].to(next(generator.parameters()).device)
    image = generator(*channels.split(3, dim=1))[0].permute(1, 2, 0)
    return ((image.clamp(-1, 1) + 1) * 127.5).round().byte().cpu().contiguous().numpy()


def cycle_sheet(generators: nn.ModuleDict, renders: Sequence[Sample]) -> bytes:
    """Return a JPEG with a row for each of the first renders: the render, its translation and its reconstruction."""
    tiles = []
    for render, mask in map(read_render, renders[:SHEET_ROWS]):
        translation = apply_generator(generators["to_real"], render, mask)
        drop_reason = measure_fidelity(render, translation, mask).drop_reason
        title = f"dropped: {drop_reason}" if drop_reason else "translation"
        tiles += [add_title(render, "render"), add_title(translation, title)]
        tiles.append(add_title(apply_generator(generators["to_render"], translation, mask), "cycle"))
    return contact_sheet(tiles, 3)


def load_generators(bundle: GeneratorBundle) -> nn.ModuleDict:
    generators = generator_pair(bundle.card.network)
    try:
        generators.load_state_dict(load(bundle.weights))
    except (SafetensorError, RuntimeError):
        raise BadInput(f"{bundle.label}: its weights are damaged, or not those of the network on its card") from None
    return generators.to(choose_device().kind, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def translate_set(
    bundle: GeneratorBundle, renders: Sequence[Sample], out: Path, progress: Progress = no_progress
) -> SyntheticMetadata:
    """Translate the renders into a dataset in `out`, resuming an interrupted run."""
    check_renders(renders)
    made_from = {"generator": bundle.sha256, "renders": fingerprint_samples(renders)}
    folder = SyntheticFolder(out, SyntheticMetadata(kind="translated", made_from=made_from))
    generators = load_generators(bundle)
    folder.begin()
    folder.write(SHEET, cycle_sheet(generators, renders))
    measured = _read_fidelity(out / FIDELITY_CSV)
    for index in range(len(measured), len(renders)):
        progress(index / len(renders))
        render, mask = read_render(renders[index])
        translation = apply_generator(generators["to_real"], render, mask)
        measured.append(measure_fidelity(render, translation, mask))
        if not measured[-1].drop_reason:
            folder.add(index, translation, mask)
        if len(measured) % SAVE_EVERY == 0 or len(measured) == len(renders):
            folder.write(FIDELITY_CSV, _as_csv(measured))
    dropped = Counter(fidelity.drop_reason for fidelity in measured if fidelity.drop_reason)
    if dropped.total() == len(renders):
        raise BadInput(
            f"{bundle.label}: no translation matched its mask. Train for longer, or with a higher hold_weight"
        )
    progress(1)
    return folder.finish(dropped=dict(dropped), background_cases=sorted(background_cases_of(renders)))


def _as_csv(measured: Sequence[Fidelity]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["frame", "erased", "invented", "dropped"])
    writer.writerows([n, each.erased, each.invented, each.drop_reason] for n, each in enumerate(measured))
    return text.getvalue().encode()


def _read_fidelity(path: Path) -> list[Fidelity]:
    rows = csv.DictReader(path.read_text("utf-8").splitlines()) if path.exists() else ()
    return [Fidelity(float(row["erased"]), float(row["invented"])) for row in rows]
