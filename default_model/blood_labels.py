"""Labels the blood that the public sets leave unlabelled. These labels are model-labelled.

Blood swallows green, so a colour rule proposes it where green ÷ red is low. A language model looked at the proposals on
contact sheets, and `blood_choices.toml` holds what it chose: a threshold for each case, and the frames where the rule
is wrong. It outlined dark clots, which have too little colour to judge, in `blood_outlines.toml`. The labels only
ever train and choose models; no colour rule runs in an analysis.
"""

import tomllib
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ml.datasets.sample import IGNORE, Labels, Sample

CHOICES, OUTLINES = (
    tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))
    for name in ("blood_choices.toml", "blood_outlines.toml")
)

MOST_BLACK = 22  # some recorders lift black to this level
LIT, UNLIT = 32, 10  # red levels above black: colour can be judged, and there is nothing to see
# Of the frame's median: the threshold rises in haze, and falls where all the tissue is red.
PLAIN_SHARES, DOUBTFUL_SHARE = (0.64, 0.7), 0.78
LEAST_MARGIN = 0.04  # a wide one would leave very red tissue unlabelled, and the model would call it blood
PLAIN_BOUNDS = 0.18, 0.38
SPECK_PX = 7
NEAR_MARGIN, NEAR_PX = 0.1, 25  # beside plain blood, paler red is in doubt too
GAP_PX = 19  # highlights, clots and paler blood up to this wide belong to the pool around them
LEAST_POOL = 0.0015  # of the frame; a smaller patch may as well be a vessel or a crease
OUTLINE_ERROR_PX = 3, 13  # inside and outside an outline


def label_blood(sample: Sample, image: np.ndarray, labels: Labels) -> np.ndarray:
    """The frame's blood as 0, 1 or IGNORE. Where the set's own annotators marked blood, it stays blood."""
    rule = CHOICES["sources"][sample.source] | CHOICES["cases"].get(sample.case, {})
    frame = sample.image.stem.partition("__")[2]
    label = np.zeros(image.shape[:2], np.uint8)
    if rule["plain"] and frame not in rule.get("bloodless", []):
        plain, doubtful = _propose(image, labels["instrument"] == 1, rule)
        label[doubtful] = IGNORE
        label[plain] = 1 if rule["trusted"] and frame not in rule.get("doubtful", []) else IGNORE
    for outline in OUTLINES.get(sample.image.stem, []):
        _add_outline(label, outline)
    label[labels["instrument"] == 1] = 0
    if "blood" in labels:
        label[labels["blood"] == 1] = 1
    return label


def _propose(image: np.ndarray, instrument: np.ndarray, rule: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Where there is plain blood, and where there may be some."""
    ratio, red = _green_to_red(image)
    limit, doubt = rule["plain"], rule["plain"] + rule["margin"]
    if rule["relative"] and (tissue := (red > LIT) & ~instrument).any():
        usual = float(np.median(ratio[tissue]))
        limit = np.clip(np.clip(limit, *np.multiply(PLAIN_SHARES, usual)), *PLAIN_BOUNDS)
        doubt = max(limit + LEAST_MARGIN, DOUBTFUL_SHARE * usual)
    within = np.zeros(ratio.shape, bool)
    left, top, right, bottom = (np.array(rule.get("within", [0, 0, 1, 1])) * (ratio.shape[::-1] * 2)).astype(int)
    within[top:bottom, left:right] = True
    plain = _tidy((ratio < limit) & (red > LIT) & within)
    near = cv2.dilate(plain, _disc(NEAR_PX)) > 0
    doubtful = (ratio < np.where(near, max(doubt, limit + NEAR_MARGIN), doubt)) & (red > UNLIT) & within
    doubtful |= near & (red <= LIT) & (red > UNLIT)  # a clot, or a shadow
    closed = cv2.morphologyEx(plain, cv2.MORPH_CLOSE, _disc(GAP_PX)) > 0
    pools = _tidy((plain > 0) | closed & doubtful)
    _, patches, measures, _ = cv2.connectedComponentsWithStats(pools)
    is_large = measures[:, cv2.CC_STAT_AREA] >= LEAST_POOL * ratio.size
    return (pools > 0) & is_large[patches.astype(np.intp)], doubtful | closed


def _add_outline(label: np.ndarray, outline: list[int]) -> None:
    corners = np.reshape(outline, (-1, 2)) / 100 * label.shape[::-1]
    pool = cv2.fillPoly(np.zeros_like(label), [corners.round().astype(np.int32)], 1)
    inner, outer = (_disc(2 * error + 1) for error in OUTLINE_ERROR_PX)
    label[(cv2.dilate(pool, outer) > 0) & (label == 0)] = IGNORE
    label[cv2.erode(pool, inner) > 0] = 1


def _green_to_red(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    black = min(float(np.percentile(image[::4, ::4, 1], 0.5)), MOST_BLACK)
    matte = cv2.medianBlur(image, 5)  # without the sparkle of a wet surface
    red, green, _ = cv2.split(np.maximum(cv2.GaussianBlur(matte, (0, 0), 1.5).astype(np.float32) - black, 0))
    return (green + 2) / (red + 2), red


def _tidy(mask: np.ndarray) -> np.ndarray:
    """Closes the holes that highlights leave, and drops specks and vessels."""
    closed = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, _disc(SPECK_PX))
    return cv2.morphologyEx(closed, cv2.MORPH_OPEN, _disc(SPECK_PX))


def _disc(size: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
