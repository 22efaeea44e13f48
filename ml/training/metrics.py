"""Scores of masks against labels.

A score whose denominator is 0 is None, never 0 or 1. So a frame with no foreground in either the labels or the mask
has no foreground Dice, while false foreground on it scores 0, and always counts in the pooled score.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np


@dataclass(frozen=True)
class Confusion:
    """Pixel counts of one class. They add up: `sum(frames, Confusion()).dice` is the pooled Dice."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.tn + other.tn)

    def __sub__(self, other: "Confusion") -> "Confusion":
        return Confusion(self.tp - other.tp, self.fp - other.fp, self.fn - other.fn, self.tn - other.tn)

    @property
    def pixels(self) -> int:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def dice(self) -> float | None:
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def iou(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fp + self.fn)

    @property
    def recall(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def background(self) -> "Confusion":
        """Return the same counts with the background as the class."""
        return Confusion(tp=self.tn, fp=self.fn, fn=self.fp, tn=self.tp)


@dataclass(frozen=True)
class Scores:
    """The scores of a set of frames."""

    dice: float | None  # foreground, pooled over the frames
    iou: float | None
    frame_dice: float | None  # foreground, averaged over the frames, as in the blood and sim-to-real papers
    frame_iou: float | None
    frame_iou_sd: float | None
    balanced_accuracy: float | None  # averaged over background and foreground, then over the frames, as in EUGNet's
    mean_iou: float | None
    mean_dice: float | None


def confusion(mask: np.ndarray, labels: np.ndarray) -> Confusion:
    """Count true and false pixels of a boolean mask. Pixels labelled IGNORE are left out."""
    foreground, background = labels == 1, labels == 0
    tp, fp = int(np.count_nonzero(mask & foreground)), int(np.count_nonzero(mask & background))
    return Confusion(tp, fp, int(np.count_nonzero(foreground)) - tp, int(np.count_nonzero(background)) - fp)


def scores(frames: Sequence[Confusion]) -> Scores:
    """Return the scores of these frames. Means skip undefined values, for a class or for a whole frame."""
    pooled = sum(frames, Confusion())
    ious = [frame.iou for frame in frames if frame.iou is not None]
    return Scores(
        dice=pooled.dice,
        iou=pooled.iou,
        frame_dice=_mean(frame.dice for frame in frames),
        frame_iou=_mean(ious),
        frame_iou_sd=stdev(ious) if len(ious) > 1 else None,
        balanced_accuracy=_mean(_mean([frame.recall, frame.background.recall]) for frame in frames),
        mean_iou=_mean(_mean([frame.iou, frame.background.iou]) for frame in frames),
        mean_dice=_mean(_mean([frame.dice, frame.background.dice]) for frame in frames),
    )


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
