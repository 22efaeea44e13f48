"""Recognises two eyes in one frame. Few recorders say so in the file."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from ml.video.filters import Stereo

EYE = (192, 128)
BLOCK = 24
MOST_SHIFT = (28, 5)  # between the eyes, across and down
DARK = 16
LEAST_DETAIL = 1.0
LEAST_BLOCKS = 4
LEAST_LIKENESS = 0.7  # the halves of an ordinary frame stay under 0.5
MOST_SAMPLES = 8


def find_stereo(samples: Sequence[np.ndarray]) -> Stereo | None:
    """Takes RGB frames. Fine detail is compared, since borders and lighting are alike in the halves of any frame."""
    greys = [cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY) for sample in samples[:: -(-len(samples) // MOST_SAMPLES)]]
    halves: dict[Stereo, int] = {"side_by_side": 1, "top_and_bottom": 0}
    for stereo, axis in halves.items():
        matches = [match for grey in greys for match in _matches(*np.array_split(grey, 2, axis))]
        if len(matches) >= LEAST_BLOCKS and np.median(matches) >= LEAST_LIKENESS:
            return stereo
    return None


def _matches(first: np.ndarray, second: np.ndarray) -> list[float]:
    """For each lit and textured block of the first half, how like it the best block nearby in the second is."""
    first, second = (cv2.resize(half, EYE, interpolation=cv2.INTER_AREA) for half in (first, second))
    own, other = _detail(first), _detail(second)
    across, down = MOST_SHIFT
    matches = []
    for x, y in product(range(across, EYE[0] - BLOCK - across, BLOCK), range(down, EYE[1] - BLOCK - down, BLOCK)):
        place = np.s_[y : y + BLOCK, x : x + BLOCK]
        if first[place].min() > DARK and _is_textured(own[place]):
            nearby = other[y - down : y + BLOCK + down, x - across : x + BLOCK + across]
            matches.append(_likeness(own[place], nearby))
    return matches


def _likeness(block: np.ndarray, nearby: np.ndarray) -> float:
    """The best normalised correlation. OpenCV's own divides by next to nothing on a flat border, and gives 1 there."""
    own_energy = np.square(block).sum()
    energies = cv2.matchTemplate(np.square(nearby), np.ones_like(block), cv2.TM_CCORR)
    products = cv2.matchTemplate(nearby, block, cv2.TM_CCORR)
    return float((products / np.sqrt(own_energy * np.maximum(energies, own_energy / 4))).max())


def _detail(grey: np.ndarray) -> np.ndarray:
    """Clipped, so that a highlight, which each eye sees elsewhere, does not outweigh the tissue."""
    smooth = grey.astype(np.float32)
    return np.clip(cv2.GaussianBlur(smooth, (0, 0), 0.8) - cv2.GaussianBlur(smooth, (0, 0), 2.5), -6, 6)


def _is_textured(block: np.ndarray) -> bool:
    """In both directions: one straight edge, such as a shaft's, matches any other."""
    weaker, stronger = np.linalg.eigvalsh(np.cov([slope.ravel() for slope in np.gradient(block)]))
    return bool(block.std() >= LEAST_DETAIL and weaker >= 0.15 * stronger)
