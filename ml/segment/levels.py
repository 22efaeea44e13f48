"""Sets a picture's black and white, so that a dim or smoky view reaches the network much as a clear one does.

Smoke adds the same grey to all three channels, and somewhere in a clear view one of them is nearly black. Every figure
here is a weighted mean and none a minimum or maximum, so that levels glide from one frame to the next.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

CELL_PX = 8  # highlights and noise average out over a cell
WHITE = 160 / 255  # where a scope's own exposure puts the lit tissue
MOST_GAIN = 4  # any more would make a picture of a dark frame's noise
# As shares of the picture's white:
LIT = 0.2, 0.35  # between these, a cell goes from border to field
NEAR_DARKEST = 0.025
CLEAR = 0.125  # the black of a view with no smoke
MOST_VEIL = 0.6  # pale tissue that fills the view has no black either, and must not turn red
TINY = 1e-6


def levelled(pictures: Tensor) -> Tensor:
    """Takes and gives RGB from 0 to 1, as batch, 3, height, width. A clear, well-lit picture hardly changes."""
    cells = F.avg_pool2d(pictures, CELL_PX)
    brightest, darkest = cells.amax(1, keepdim=True), cells.amin(1, keepdim=True)
    white = _mean(brightest, brightest**2) + TINY
    veil = white * ((_black(brightest / white, darkest / white) - CLEAR) / (1 - CLEAR)).clamp(0, MOST_VEIL)
    gain = (WHITE / (white - veil)).clamp(1, MOST_GAIN)
    return ((pictures - veil) * gain).clamp(0, 1)


def _black(brightest: Tensor, darkest: Tensor) -> Tensor:
    """The darkest level within the field. A cell in or beside the border is passed over by counting it as white."""
    border = ((LIT[1] - brightest) / (LIT[1] - LIT[0])).clamp(0, 1)
    level = (darkest + F.max_pool2d(border, 3, stride=1, padding=1)).clamp(max=1)
    return _mean(level, torch.exp((1 - level) / NEAR_DARKEST))


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + TINY)
