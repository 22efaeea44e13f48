"""One model's run over the labelled frames, and its scores."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from operator import attrgetter
from statistics import median
from typing import NamedTuple

import numpy as np

from ml.classes import ClassName
from ml.datasets.sample import Labels, Sample
from ml.segment.bundle import Bundle
from ml.segment.selection import open_engine
from ml.segment.stills import segment_image
from ml.training.evaluation.intervals import dice_interval
from ml.training.evaluation.journal import Outcome
from ml.training.evaluation.result import ClassScores, GroupScores, ModelScores, WorstFrame
from ml.training.metrics import Confusion, confusion, scores

WORST_FRAMES = 12
NEED_FOREGROUND = ("dice", "interval", "iou", "frame_dice", "frame_iou", "frame_iou_sd")


class Frame(NamedTuple):
    sample: Sample
    counts: Confusion

    @property
    def wrong_share(self) -> float:
        """The fraction of the labelled pixels that the model misclassified."""
        return (self.counts.fp + self.counts.fn) / self.counts.pixels


class ModelScorer:
    """Collects one model's pixel counts. It stores no masks, so a dataset of any size fits in memory."""

    def __init__(self, name: str, bundle: Bundle, device: str | None, threads: int) -> None:
        self.name, self.bundle = name, bundle
        self.key = f"{bundle.sha256} {device}"  # all that its masks depend on
        self.engine = open_engine(bundle, device, threads)
        self.frames: dict[ClassName, list[Frame]] = {}
        self._seconds: list[tuple[float, float]] = []

    def score(self, rgb: np.ndarray, labels: Labels) -> Outcome:
        """Segment one image, and return its confusion counts by class and the time taken."""
        wall, cpu = time.perf_counter(), time.process_time()
        masks = segment_image(self.engine, rgb)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        return Outcome(
            {name: confusion(mask, labels[name]) for name, mask in masks.items() if name in labels}, wall, cpu
        )

    def add(self, sample: Sample, outcome: Outcome) -> None:
        self._seconds.append((outcome.wall_s, outcome.cpu_s))
        for name, counts in outcome.counts.items():
            if counts.pixels:
                self.frames.setdefault(name, []).append(Frame(sample, counts))

    def case_ids(self) -> set[str]:
        """Return the ids of the cases that have a scored frame."""
        return {frame.sample.case for frames in self.frames.values() for frame in frames}

    def seen_cases(self) -> set[str]:
        """Return the evaluated cases that the model was also trained on."""
        return self.case_ids().intersection(self.bundle.card.trained_cases)

    def scores(self) -> ModelScores:
        wall, cpu = (1000 * median(seconds) for seconds in zip(*self._seconds, strict=True))
        return ModelScores(
            name=self.name,
            sha256=self.bundle.sha256,
            ms_per_frame=wall,
            cpu_ms_per_frame=cpu,
            seen_cases=sorted(self.seen_cases()),
            classes={name: _class_scores(frames) for name, frames in self.frames.items()},
        )


def confusion_by_case(frames: Sequence[Frame]) -> dict[str, Confusion]:
    cases: dict[str, Confusion] = defaultdict(Confusion)
    for sample, counts in frames:
        cases[sample.case] += counts
    return cases


def worst(frames: Sequence[Frame]) -> list[Frame]:
    """Return the frames with the most wrong area. Ranking by Dice would put tiny objects first.

    A case's nth frame has weight 1/n, since it may be a near copy.
    """
    taken: Counter[str] = Counter()
    discounted = []
    for frame in sorted((frame for frame in frames if frame.wrong_share), key=lambda frame: -frame.wrong_share):
        taken[frame.sample.case] += 1
        discounted.append((frame.wrong_share / taken[frame.sample.case], frame))
    chosen = [frame for _, frame in sorted(discounted, key=lambda entry: -entry[0])[:WORST_FRAMES]]
    return sorted(chosen, key=lambda frame: -frame.wrong_share)


def _class_scores(frames: Sequence[Frame]) -> ClassScores:
    return ClassScores(
        **dict(_group_scores(frames)),
        sources=_scores_by(attrgetter("source"), [frame for frame in frames if frame.sample.source]),
        cases=_scores_by(attrgetter("case"), frames),
        worst=[
            WorstFrame(name=f.sample.name, case=f.sample.case, wrong_share=f.wrong_share, dice=f.counts.dice)
            for f in worst(frames)
        ],
    )


def _scores_by(key: Callable[[Sample], str], frames: Sequence[Frame]) -> dict[str, GroupScores]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame.sample)].append(frame)
    return {name: _group_scores(groups[name]) for name in sorted(groups)}


def _group_scores(frames: Sequence[Frame]) -> GroupScores:
    cases = list(confusion_by_case(frames).values())
    pooled = sum(cases, Confusion())
    group = GroupScores(
        frames=len(frames),
        foreground_px=pooled.tp + pooled.fn,
        false_share=pooled.fp / pooled.pixels,
        interval=dice_interval(cases),
        **asdict(scores([frame.counts for frame in frames])),
    )
    return group if group.foreground_px else group.model_copy(update=dict.fromkeys(NEED_FOREGROUND))
