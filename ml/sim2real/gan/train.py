"""The CycleGAN's training loop."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save
from torch.utils.data import DataLoader

from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.progress import Progress, no_progress, sub_progress
from ml.segment.bundle import open_bundle
from ml.segment.card import Lineage
from ml.sim2real.folder import SHEET, replace_file
from ml.sim2real.gan.bundle import GeneratorBundle, GeneratorCard, open_generator
from ml.sim2real.gan.domains import Domains
from ml.sim2real.gan.learner import LOSSES, GanLearner
from ml.sim2real.gan.plan import check_domains, render_size
from ml.sim2real.gan.recipe import GanRecipe
from ml.sim2real.gan.translate import cycle_sheet
from ml.sim2real.sources import Sources, fingerprint_samples
from ml.training.checkpoint import load_checkpoint, read_checkpoint_metadata, save_checkpoint
from ml.training.curves import Row, write_curves
from ml.training.device import choose_device, explain_out_of_memory

CHECKPOINT, GENERATOR = "checkpoint.safetensors", "generator.zip"
SAVE_EVERY_S = 60
MAX_LOADERS = 4
GATHER_SHARE = 0.05  # share of the progress spent on reading real frames


@dataclass
class History:
    fingerprint: str
    format: int = 3  # of the checkpoint
    step: int = 0
    losses: list[list[float]] = field(default_factory=list)  # since the last check
    rows: list[Row] = field(default_factory=list)


def train_generator(
    recipe: GanRecipe, renders: Sequence[Sample], sources: Sources, out: Path, progress: Progress = no_progress
) -> GeneratorBundle:
    """Train a CycleGAN, resuming from a checkpoint in `out` if there is one, and write `out/generator.zip`."""
    size = render_size(renders)
    check_domains(recipe, size, sources)
    inputs = recipe.model_dump_json() + fingerprint_samples(renders) + sources.fingerprint
    fingerprint, checkpoint = hashlib.sha256(inputs.encode()).hexdigest(), out / CHECKPOINT
    history = read_checkpoint_metadata(checkpoint, History) if checkpoint.exists() else History(fingerprint)
    if history.fingerprint != fingerprint:
        raise BadInput(f"{out.name}: holds a run of another recipe or other frames. Choose a new folder")
    if history.step == recipe.steps and (out / GENERATOR).exists():
        return open_generator(out / GENERATOR)

    limited = replace(sources, max_frames=recipe.images)
    frames = limited.gather(sub_progress(progress, 0, GATHER_SHARE), use_labels=False, size=size)
    domains = Domains(renders, frames, size, recipe)
    with explain_out_of_memory():
        torch.manual_seed(recipe.seed)
        learner = GanLearner(recipe, choose_device())
        if history.step:
            load_checkpoint(checkpoint, learner.parts)
        _train_loop(learner, domains, history, out, sub_progress(progress, GATHER_SHARE, 1))
    model = sources.model or open_bundle()
    card = GeneratorCard(
        kind="generator",
        name=recipe.name,
        network=recipe.generator,
        frame_size=size,
        recipe=recipe.model_dump(mode="json"),
        renders=len(domains.renders),
        real_frames=len(domains.reals),
        trained_cases=tuple(sorted({frame.case for frame in frames})),
        masks_from=Lineage(name=model.card.name, sha256=model.sha256),
    )
    weights = save({name: value.cpu().contiguous() for name, value in learner.kept.state_dict().items()})
    bundle = GeneratorBundle(GENERATOR, card, weights)
    replace_file(out / GENERATOR, bundle.to_zip_bytes())
    progress(1)
    return bundle


def _train_loop(learner: GanLearner, domains: Domains, history: History, out: Path, progress: Progress) -> None:
    recipe, saved = learner.recipe, time.monotonic()
    checks = {-(-recipe.steps * n // recipe.checks) for n in range(1, recipe.checks + 1)}
    loaders = min(cv2.getNumberOfCPUs(), MAX_LOADERS) if learner.device.kind == "cuda" else 0
    numbers = range(history.step * recipe.batch, recipe.steps * recipe.batch)
    unread = []  # reading a loss would make the loop wait for the GPU
    loader = DataLoader(domains, recipe.batch, sampler=numbers, num_workers=loaders, pin_memory=loaders > 0)
    for rendered, real in loader:
        progress(history.step / recipe.steps)
        unread.append(learner.train_step(rendered, real, history.step))
        history.step += 1
        if history.step not in checks and time.monotonic() - saved < SAVE_EVERY_S:
            continue
        history.losses += torch.stack(unread).tolist()
        unread.clear()
        if not np.isfinite(history.losses).all():
            raise BadInput(f"the loss became NaN or infinite by step {history.step}: try a tenth of the learning rates")
        if history.step in checks:
            means = np.mean(history.losses, axis=0).tolist()
            history.rows.append({"step": history.step, **dict(zip(LOSSES, means, strict=True))})
            history.losses.clear()
            write_curves(history.rows, out)
            replace_file(out / SHEET, cycle_sheet(learner.kept, domains.renders))
        save_checkpoint(out / CHECKPOINT, learner.parts, asdict(history))
        saved = time.monotonic()
