"""Checks that a bundle's weights, which a GPU runs, and its graph, which a CPU runs, are one model.

It needs torch, so the site runs it as a program: `python -m ml.segment.agreement BUNDLE LABEL`.
"""

import sys

import cv2
import numpy as np
import torch

from ml.errors import BadInput
from ml.segment.bundle import GRAPH, WEIGHTS, Bundle, open_bundle
from ml.segment.engine import Segmenter
from ml.segment.export import Deployed
from ml.segment.networks import restore

SURE = 1e-4  # nearer to 0 or 1, the two runtimes' sigmoids round differently
MOST_DIFFERENCE = 0.05  # in log odds, which still tell two models apart where both say "surely not"


def check_agreement(bundle: Bundle) -> None:
    card = bundle.card
    pictures = [_scene(card.input.width, card.input.height, seed) for seed in range(1 + card.network.second_input)]
    with torch.inference_mode():
        masks, *inside = Deployed(restore(bundle), card.input).eval()(*map(torch.from_numpy, pictures))
    graph = Segmenter(bundle, threads=1)(*pictures)
    ours = np.concatenate([output.numpy().ravel() for output in (masks, *inside)])
    theirs = np.concatenate([*graph.probabilities.values(), [] if graph.inside is None else graph.inside], axis=None)
    if ours.shape != theirs.shape or not np.allclose(_odds(ours), _odds(theirs), rtol=0, atol=MOST_DIFFERENCE):
        raise BadInput(
            f"{bundle.label}: {WEIGHTS} and {GRAPH} give different masks, so workers with and without a GPU would "
            "disagree. Export both from the same network"
        )


def _odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.clip(SURE, 1 - SURE)
    return np.log(clipped / (1 - clipped))


def _scene(width: int, height: int, seed: int) -> np.ndarray:
    """Mottled tissue, a pool and a shaft, so that every output has something to be unsure of."""
    patches = np.random.default_rng(seed).normal((190, 110, 100), 35, (12, 16, 3)).clip(0, 255).astype(np.uint8)
    rgb = cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
    cv2.circle(rgb, (width // 3, height // 2), height // 4, (120, 10, 15), -1)
    cv2.line(rgb, (width, 0), (width // 2, height // 2), (140, 145, 150), height // 8)
    return rgb[None]


if __name__ == "__main__":
    try:
        check_agreement(open_bundle(*sys.argv[1:]))
    except BadInput as fault:
        sys.stdout.buffer.write(str(fault).encode())
