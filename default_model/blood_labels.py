"""Labels the blood that the public sets leave unlabelled. These labels are model-labelled.

A language model outlined it on contact sheets, and `blood_outlines.toml` holds those outlines. They say where blood is,
but only roughly. Blood swallows green, so green ÷ red settles their edges and picks the blood out of a patchy stretch.
The labels only ever train and choose models; no colour rule runs in an analysis.
"""

import tomllib
from pathlib import Path

import cv2
import numpy as np

from ml.datasets.sample import IGNORE, Labels, Sample

OUTLINES = tomllib.loads(Path(__file__).with_name("blood_outlines.toml").read_text("utf-8"))

MOST_BLACK = 22  # some recorders lift black to this level
LIT = 20  # the red level, above black, from which colour can be judged
OUTLINE_ERROR_PX = 6
AROUND_PX = 25  # the tissue that blood is compared with lies within this of an outline
PLAIN, DOUBTFUL = 0.72, 0.88  # green ÷ red in a patchy stretch, as shares of that of its cleaner tissue
CLEANER = 70  # the percentile that stands for that tissue
SPECK_PX = 2
GAP_PX = 7  # doubtful gaps up to twice this wide belong to the blood around them
LEAST_PATCH = 0.001  # of the frame; a smaller one may as well be a vessel or a crease


def label_blood(sample: Sample, image: np.ndarray, labels: Labels) -> np.ndarray:
    """The frame's blood as 0, 1 or IGNORE. In a set that labels blood, what its annotators left out is only ignored."""
    outlines, shape = OUTLINES.get(sample.image.stem, {}), image.shape[:2]
    ratio, red = _green_to_red(image)
    tissue = (red > LIT) & (labels["instrument"] != 1)
    blood, doubtful = np.zeros(shape, bool), np.zeros(shape, bool)
    for kind, judge in {"pool": _pool, "patchy": _patchy, "unsure": _unsure}.items():
        for outline in outlines.get(kind, []):
            corners = np.reshape(outline, (-1, 2)) / 1000 * shape[::-1]
            within = cv2.fillPoly(np.zeros(shape, np.uint8), [corners.round().astype(np.int32)], 1) > 0
            plain, unclear = judge(within, ratio, tissue)
            blood, doubtful = blood | plain, doubtful | unclear
    blood, doubtful = _joined(blood, doubtful)
    if "blood" in labels:
        blood, doubtful = labels["blood"] == 1, blood | doubtful
    return np.select([labels["instrument"] == 1, blood, doubtful], [0, 1, IGNORE]).astype(np.uint8)


def _pool(within: np.ndarray, ratio: np.ndarray, tissue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Near the outline, colour has to agree with it. Where it does not, the pixel is in doubt."""
    core, reach = _morphed(within, cv2.MORPH_ERODE, OUTLINE_ERROR_PX), _grown(within, OUTLINE_ERROR_PX)
    inner, outer = ratio[within & tissue], ratio[_grown(within, AROUND_PX) & ~reach & tissue]
    if not (inner.size and outer.size):
        return core, reach
    redder = ratio < (np.median(inner) + np.median(outer)) / 2
    return core | _tidy(within & redder), within | reach & redder


def _patchy(within: np.ndarray, ratio: np.ndarray, tissue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not (within & tissue).any():
        return _unsure(within, ratio, tissue)
    cleaner = np.percentile(ratio[_grown(within, AROUND_PX) & tissue], CLEANER)
    plain = _tidy(within & tissue & (ratio < PLAIN * cleaner))
    return plain, _grown(within, OUTLINE_ERROR_PX) & (ratio < DOUBTFUL * cleaner) | within & ~tissue


def _unsure(within: np.ndarray, ratio: np.ndarray, tissue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros_like(within), within


def _joined(blood: np.ndarray, doubtful: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Makes patches of what colour has cut into lace."""
    closed = _morphed(blood, cv2.MORPH_CLOSE, GAP_PX)
    joined = blood | _tidy(blood | closed & doubtful)
    _, patches, measures, _ = cv2.connectedComponentsWithStats(joined.astype(np.uint8))
    is_large = measures[:, cv2.CC_STAT_AREA] >= LEAST_PATCH * blood.size
    return joined & is_large[patches.astype(np.intp)], doubtful | closed


def _green_to_red(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    black = min(float(np.percentile(image[::4, ::4, 1], 0.5)), MOST_BLACK)
    matte = cv2.medianBlur(image, 5)  # without the sparkle of a wet surface
    red, green, _ = cv2.split(np.maximum(cv2.GaussianBlur(matte, (0, 0), 1.5).astype(np.float32) - black, 0))
    return (green + 2) / (red + 2), red


def _tidy(mask: np.ndarray) -> np.ndarray:
    """Closes the holes that highlights leave, and drops specks and vessels."""
    return _morphed(_morphed(mask, cv2.MORPH_CLOSE, SPECK_PX), cv2.MORPH_OPEN, SPECK_PX)


def _grown(mask: np.ndarray, radius: int) -> np.ndarray:
    return _morphed(mask, cv2.MORPH_DILATE, radius)


def _morphed(mask: np.ndarray, operation: int, radius: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.morphologyEx(mask.astype(np.uint8), operation, disc) > 0
