"""A check that a bundle's weights (run on a GPU) and its ONNX model (run on a CPU) give the same output.

It needs torch, so the site runs it in a subprocess: `python -m ml.segment.agreement BUNDLE LABEL`.
"""

import sys

import cv2
import numpy as np
import torch

from ml.errors import BadInput
from ml.segment.bundle import ONNX_MODEL, WEIGHTS, Bundle, open_bundle
from ml.segment.engine import Segmenter
from ml.segment.export import InferenceModel
from ml.segment.networks import load_network

EPSILON = 1e-4  # nearer to 0 or 1, the two runtimes' sigmoids round differently
MAX_DIFFERENCE = 0.05  # in log odds, which separate two models even where both predict nearly 0


def check_agreement(bundle: Bundle) -> None:
    """Raise BadInput if the bundle's torch weights and ONNX model disagree on a test image."""
    card = bundle.card
    images = [_draw_test_image(card.input.width, card.input.height, n) for n in range(1 + card.network.second_input)]
    with torch.inference_mode():
        masks, *inside = InferenceModel(load_network(bundle), card.input).eval()(*map(torch.from_numpy, images))
    prediction = Segmenter(bundle, threads=1)(*images)
    by_torch = _log_odds(*(output.numpy() for output in (masks, *inside)))
    by_onnx = _log_odds(*prediction.probabilities.values(), prediction.inside)
    if by_torch.shape != by_onnx.shape or not np.allclose(by_torch, by_onnx, rtol=0, atol=MAX_DIFFERENCE):
        raise BadInput(
            f"{bundle.label}: {WEIGHTS} and {ONNX_MODEL} give different masks, so workers with and without a GPU would "
            "disagree. Export both from the same network"
        )


def _log_odds(*outputs: np.ndarray | None) -> np.ndarray:
    """Return the log odds of all probabilities in a model's outputs, as one flat array."""
    clipped = np.concatenate([each for each in outputs if each is not None], axis=None).clip(EPSILON, 1 - EPSILON)
    return np.log(clipped / (1 - clipped))


def _draw_test_image(width: int, height: int, seed: int) -> np.ndarray:
    """Return a batch of one synthetic image with tissue, blood and an instrument, to exercise every output."""
    patches = np.random.default_rng(seed).normal((190, 110, 100), 35, (12, 16, 3)).clip(0, 255).astype(np.uint8)
    rgb = cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
    cv2.circle(rgb, (width // 3, height // 2), height // 4, (120, 10, 15), -1)
    cv2.line(rgb, (width, 0), (width // 2, height // 2), (140, 145, 150), height // 8)
    return rgb[None]


if __name__ == "__main__":
    try:
        check_agreement(open_bundle(*sys.argv[1:]))
    except BadInput as error:
        sys.stdout.buffer.write(str(error).encode())
