"""The result types of an evaluation. `Evaluation` is the schema of evaluation.json."""

from typing import Literal

from pydantic import BaseModel

from ml.classes import ClassName

Interval = tuple[float, float]  # 95 %, from the spread between cases
Verdict = Literal["better", "worse", "unclear"]


class GroupScores(BaseModel):
    """One class on a group of frames. `ml.training.metrics.Scores` defines the scores."""

    frames: int
    foreground_px: int  # in the labels. With none, there is no Dice or IoU, as one false pixel would make them 0
    false_share: float  # of the labelled pixels
    dice: float | None
    interval: Interval | None  # of `dice`
    iou: float | None
    frame_dice: float | None
    frame_iou: float | None
    frame_iou_sd: float | None
    balanced_accuracy: float | None
    mean_iou: float | None
    mean_dice: float | None


class WorstFrame(BaseModel):
    name: str
    case: str
    wrong_share: float  # of its labelled pixels
    dice: float | None


class ClassScores(GroupScores):
    sources: dict[str, GroupScores]
    cases: dict[str, GroupScores]
    worst: list[WorstFrame]


class ModelScores(BaseModel):
    name: str
    sha256: str
    ms_per_frame: float  # median, from a decoded image to its full-size masks
    cpu_ms_per_frame: float  # the same, summed over the cores
    seen_cases: list[str]  # scored here, although the model was trained on them
    classes: dict[ClassName, ClassScores]  # those that both the model and the labels know


class Comparison(BaseModel):
    """A model against the baseline, on the cases that neither was trained on."""

    model: str
    baseline: str
    class_name: ClassName
    cases: int  # those where the labels or a model show the class
    difference: float | None  # in pooled Dice: the model's less the baseline's
    interval: Interval | None
    verdict: Verdict
    sentence: str


class Evaluation(BaseModel):
    format: Literal[1] = 1
    frames: int
    cases: int
    device: str  # where the models ran
    models: list[ModelScores]
    comparisons: list[Comparison]
    warnings: list[str]
