"""The training loop."""

import multiprocessing
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from statistics import fmean

import cv2
import torch
from torch.utils.data import DataLoader

from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.files import staged
from ml.progress import Progress, no_progress
from ml.segment import networks
from ml.segment.bundle import Bundle, open_bundle
from ml.segment.export import write_bundle
from ml.training.checkpoint import load_checkpoint, read_checkpoint_metadata, save_checkpoint
from ml.training.curves import Row, write_curves
from ml.training.device import choose_device, explain_out_of_memory
from ml.training.examples import Examples
from ml.training.frames import Frames
from ml.training.learner import Learner
from ml.training.monitor import validate
from ml.training.plan import Plan, plan_run
from ml.training.recipe import Recipe
from ml.training.schedule import rate_at

CHECKPOINT, MODEL = "checkpoint.safetensors", "model.zip"
SAVE_EVERY_S = 60
MAX_DETAIL = 1.4
MAX_LOADERS = 16

Scores = dict[str, float | None]


@dataclass
class History:
    fingerprint: str
    step: int = 0
    losses: list[float] = field(default_factory=list)  # since the last check
    rows: list[Row] = field(default_factory=list)
    kept_scores: Scores | None = None


def train(
    recipe: Recipe,
    datasets: Sequence[Sequence[Sample]],
    out: Path,
    start: Bundle | None = None,
    earlier: Sequence[Sample] = (),
    progress: Progress = no_progress,
    teacher: Bundle | None = None,
) -> Bundle:
    """Train into `out`, resuming from its checkpoint if there is one, and return `out/model.zip`."""
    plan = plan_run(recipe, list(chain(*datasets)), start, earlier, teacher)
    checkpoint = out / CHECKPOINT
    history = read_checkpoint_metadata(checkpoint, History) if checkpoint.exists() else History(plan.fingerprint)
    if history.fingerprint != plan.fingerprint:
        raise BadInput(f"{out.name}: holds a run of another recipe, model or dataset: choose a new folder")
    with explain_out_of_memory():
        torch.manual_seed(recipe.seed)
        card, pretrained = plan.card, recipe.pretrained and not history.step
        network = networks.load_network(start) if start else networks.build(card.network, len(card.classes), pretrained)
        learner = Learner(network, card, recipe, choose_device(), networks.load_network(teacher) if teacher else None)
        if history.step:
            load_checkpoint(checkpoint, learner.parts)
        _train_loop(learner, plan, history, out, progress)
    card = card.model_copy(update={"scores": {"validation": history.kept_scores} if plan.val else {}})
    with tempfile.TemporaryDirectory() as folder, staged(out) as scratch:
        write_bundle(learner.kept, card, Path(folder))
        open_bundle(folder).write_zip(scratch / MODEL)
    progress(1)
    return open_bundle(out / MODEL, recipe.name)


def _train_loop(learner: Learner, plan: Plan, history: History, out: Path, progress: Progress) -> None:
    training = learner.recipe.training
    checks = {-(-plan.steps * n // training.checks) for n in range(1, training.checks + 1)}
    val, saved = Frames(plan.val, plan.card.input), time.monotonic()
    if plan.card.parent and plan.val and not history.step:  # so that the curves show what the run gained or lost
        history.rows = [_history_row(0, None, None, *_validate(learner, val, out))]
    for examples in _make_data_loader(learner, plan, history.step):
        progress(history.step / (plan.steps + 1))
        rate = rate_at(history.step, plan.steps, training)
        history.losses.append(learner.learn(examples, history.step, rate))
        history.step += 1
        if history.step in checks:
            _validate_and_keep(learner, val, history, rate, out)
        if history.step in checks or time.monotonic() - saved > SAVE_EVERY_S:
            save_checkpoint(out / CHECKPOINT, learner.parts, asdict(history))
            saved = time.monotonic()


def _make_data_loader(learner: Learner, plan: Plan, first_step: int) -> DataLoader:
    recipe, batch = learner.recipe, learner.recipe.training.batch
    frames = Frames(plan.train, plan.card.input, min(max(*recipe.augment.zoom, 1), MAX_DETAIL))
    # Only a GPU needs loader processes. On a CPU they would take cores from the network.
    loaders = min(cv2.getNumberOfCPUs() - 1, MAX_LOADERS) if learner.device.kind == "cuda" else 0
    if loaders and multiprocessing.get_start_method() == "fork":
        frames.room *= 2
        frames.fill()
    frames.room //= max(loaders, 1)
    return DataLoader(
        Examples(frames, plan.shares, recipe, plan.card),
        batch,
        sampler=range(first_step * batch, plan.steps * batch),
        num_workers=loaders,
        pin_memory=loaders > 0,
        worker_init_fn=_disable_opencv_threads,
    )


def _disable_opencv_threads(loader: int) -> None:
    cv2.setNumThreads(0)


def _validate_and_keep(learner: Learner, val: Frames, history: History, rate: float, out: Path) -> None:
    """Score and log the current weights. Keep them if they score best so far, or if the recipe keeps the last."""
    learner.check_finite(history.step)
    training = learner.recipe.training
    scores, val_loss = _validate(learner, val, out)
    history.rows.append(_history_row(history.step, rate, fmean(history.losses), scores, val_loss))
    history.losses.clear()
    write_curves(history.rows, out)
    if training.keep == "last" or _mean_dice(scores) >= _mean_dice(history.kept_scores or {}):
        learner.keep()
        history.kept_scores = scores


def _validate(learner: Learner, val: Frames, out: Path) -> tuple[Scores, float | None]:
    if not len(val):
        return {}, None
    found, loss = validate(learner.candidate, learner.card, val, learner.recipe.training.loss, out)
    return {str(name): dice for name, dice in found.items()}, loss


def _history_row(step: int, rate: float | None, loss: float | None, scores: Scores, val_loss: float | None) -> Row:
    dice = {f"{name}_dice": score for name, score in scores.items()}
    return {"step": step, "rate": rate, "loss": loss, **dice, "validation_loss": val_loss}


def _mean_dice(scores: Scores) -> float:
    return fmean([dice for dice in scores.values() if dice is not None] or [0])
