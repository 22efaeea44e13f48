"""Black and white level correction, so that a dim or smoky frame reaches the network looking like a clear one.

Smoke adds the same grey to all three channels, whereas a clear frame has a nearly black channel somewhere. Levels are
weighted means, not minima or maxima, so that they change smoothly between frames.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

CELL_PX = 8  # highlights and noise average out over a cell
WHITE = 160 / 255  # where a scope's own exposure puts the lit tissue
MAX_GAIN = 4  # more would amplify a dark frame's noise
# As fractions of the image's white level:
LIT = 0.2, 0.35  # between these, a cell changes from border to field of view
NEAR_DARKEST = 0.025
CLEAR_BLACK = 0.125  # the black level of a frame with no smoke
MAX_HAZE = 0.6  # pale tissue that fills the frame also lacks black, and must not turn red
EPSILON = 1e-6


def correct_levels(images: Tensor) -> Tensor:
    """Correct the levels of RGB from 0 to 1, of shape (batch, 3, height, width). Clear images hardly change."""
    cells = F.avg_pool2d(images, CELL_PX)
    brightest, darkest = cells.amax(1, keepdim=True), cells.amin(1, keepdim=True)
    white = _weighted_mean(brightest, brightest**2) + EPSILON
    black = _black_level(brightest / white, darkest / white)
    haze = white * ((black - CLEAR_BLACK) / (1 - CLEAR_BLACK)).clamp(0, MAX_HAZE)
    gain = (WHITE / (white - haze)).clamp(1, MAX_GAIN)
    return ((images - haze) * gain).clamp(0, 1)


def _black_level(brightest: Tensor, darkest: Tensor) -> Tensor:
    """Return the darkest level in the field of view. Cells in or next to the border count as white."""
    border = ((LIT[1] - brightest) / (LIT[1] - LIT[0])).clamp(0, 1)
    level = (darkest + F.max_pool2d(border, 3, stride=1, padding=1)).clamp(max=1)
    return _weighted_mean(level, torch.exp((1 - level) / NEAR_DARKEST))


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + EPSILON)
