"""Validates a model during training."""

from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import torch
from torch import nn

from ml.analysis.report.style import MASK_COLOURS
from ml.classes import ClassName
from ml.datasets.images import to_jpeg
from ml.datasets.sample import IGNORE
from ml.files import staged
from ml.segment.card import Card
from ml.segment.export import normalise
from ml.training.frames import Frames
from ml.training.losses import LOSSES
from ml.training.metrics import Confusion, confusion

SAMPLES = "samples.jpg"
SHOWN = 6
TILE = (320, 192)


@torch.no_grad()
def validate(
    network: nn.Module, card: Card, frames: Frames, loss: str, out: Path
) -> tuple[dict[ClassName, float | None], float]:
    """Return each class's pooled Dice and the mean loss, and write an image of sample predictions.

    A class that is absent from the labels has no score, since one false pixel would make it 0.
    """
    device = next(network.parameters()).device
    totals = dict.fromkeys(card.classes, Confusion())
    shown, columns, losses = set(np.linspace(0, len(frames) - 1, SHOWN).astype(int)), [], []
    for index in range(len(frames)):
        image, labels = frames[index]
        logits = network(normalise(torch.from_numpy(image)[None].to(device), card.input)).masks[0]
        unknown = np.full(image.shape[:2], IGNORE, np.uint8)
        wanted = torch.from_numpy(np.stack([labels.get(name, unknown) for name in card.classes]))[None].to(device)
        losses.append(LOSSES[loss](logits[None], (wanted == 1).float(), (wanted != IGNORE).float()).item())
        masks = dict(zip(card.classes, (logits > 0).cpu().numpy(), strict=True))
        for name in masks.keys() & labels.keys():
            totals[name] += confusion(masks[name], labels[name])
        if index in shown:
            truth = {name: label == 1 for name, label in labels.items()}
            columns.append(
                np.vstack([_draw_overlay_tile(image, truth, "labels"), _draw_overlay_tile(image, masks, "model")])
            )
    with staged(out) as scratch:
        (scratch / SAMPLES).write_bytes(to_jpeg(np.hstack(columns)))
    return {name: None if total.recall is None else total.dice for name, total in totals.items()}, fmean(losses)


def _draw_overlay_tile(image: np.ndarray, masks: dict[ClassName, np.ndarray], title: str) -> np.ndarray:
    tile = image.copy()
    for name, mask in masks.items():
        tile[mask] = 0.55 * tile[mask] + 0.45 * np.array(MASK_COLOURS[name])
    tile = cv2.resize(tile, TILE, interpolation=cv2.INTER_AREA)
    return cv2.putText(tile, title, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
