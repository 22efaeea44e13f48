"""Suggests frames of an analysed case for correction: uncertain ones that differ from each other."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ml.analysis.plan import Plan
from ml.analysis.report.style import format_time
from ml.analysis.report.types import Redaction
from ml.analysis.status import SURELY_OUTSIDE, VOTE_RADIUS_S
from ml.classes import ClassName
from ml.datasets.duplicates import MIN_DUPLICATE_SIMILARITY, fingerprint
from ml.errors import BadInput
from ml.progress import Progress
from ml.redaction.edits import Timeline, apply_edits
from ml.redaction.hide import FRAME_S, box_mask, hides_frame, redact_rgb
from ml.redaction.search import search_image, to_redactions
from ml.segment.selection import find_gpu, models_to_run, open_engine
from ml.video.blank import has_picture
from ml.video.scaling import Framing, ScaledFrame, scale_frames

MIN_SEPARATION_S = 1.0
THUMBNAIL_SIZE = (16, 10)
SAME_VIEW = 15  # RMS difference between two thumbnails, in levels, when the scope has barely moved

CANDIDATES_PER_SUGGESTION, MIN_CANDIDATES, MAX_CANDIDATES = 8, 400, 2000  # frames, independent of the case's length
SCORING_SHARE = 0.85  # share of the progress
THREADS = 2


@dataclass(frozen=True)
class Candidate:
    number: int
    time_s: float
    uncertainty: float
    detail: np.ndarray  # matches a duplicate under different lighting
    thumbnail: np.ndarray  # matches a duplicate that has shifted slightly or has no detail

    @classmethod
    def from_frame(cls, number: int, time_s: float, rgb: np.ndarray) -> "Candidate":
        """Return a frame that may be suggested for correction, with the features that detect duplicates."""
        thumbnail = cv2.resize(rgb, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        return cls(number, time_s, 0, fingerprint(rgb), thumbnail.ravel())


def mean_uncertainty(probabilities: Iterable[np.ndarray], field: np.ndarray) -> float:
    """Return the mean uncertainty in the field: 0 if all probabilities are 0 or 1, and 1 if all are 0.5."""
    unsure = np.maximum.reduce([4 * p * (1 - p) for p in probabilities])
    return float(unsure[field].mean())


def select_diverse(candidates: Sequence[Candidate], taken: Sequence[Candidate], count: int) -> list[Candidate]:
    """Return up to `count` candidates, best first. Each choice penalises similar frames and excludes duplicates."""
    if not candidates:
        return []
    details = np.stack([candidate.detail for candidate in candidates])
    thumbnails = np.stack([candidate.thumbnail for candidate in candidates])
    times, uncertainties = np.array([(candidate.time_s, candidate.uncertainty) for candidate in candidates]).T

    def similarity(other: Candidate) -> np.ndarray:
        distance = np.sqrt(np.mean((thumbnails - other.thumbnail) ** 2, axis=1))
        alike = np.maximum(details @ other.detail, 1 - (1 - MIN_DUPLICATE_SIMILARITY) * distance / SAME_VIEW)
        return np.where(abs(times - other.time_s) < MIN_SEPARATION_S, 1, alike)

    nearest = np.maximum.reduce([np.zeros(len(candidates)), *map(similarity, taken)])
    chosen: list[Candidate] = []
    while len(chosen) < count and (allowed := nearest < MIN_DUPLICATE_SIMILARITY).any():
        chosen.append(candidates[int(np.where(allowed, uncertainties * (1 - nearest), -1).argmax())])
        nearest = np.maximum(nearest, similarity(chosen[-1]))
    return chosen


@dataclass(frozen=True)
class SuggestedFrame:
    number: int
    time_s: float
    doubt: float
    rgb: np.ndarray  # the field's box, at the overlay's scale, redacted, and black around the field
    masks: dict[ClassName, np.ndarray]


class FrameSuggester:
    """Selects frames to correct. Both `frames_csv` and a new prediction must place a frame inside the body."""

    def __init__(self, plan: Plan, frames_csv: Path, redactions: Sequence[Redaction] | None) -> None:
        """`redactions` come from the report. If they are None, each suggested frame is searched for text."""
        self._searches = redactions is None
        self._redactions = Timeline(plan.options.redactions if redactions is None else redactions)
        self._plan, self._field = plan, plan.geometry.field
        with frames_csv.open(encoding="utf-8", newline="") as file:
            rows = [(float(row["time_s"]), row["status"] == "ok") for row in csv.DictReader(file)]
        self._times, self._ok = (np.array(column) for column in zip(*rows, strict=True))
        shares, device = models_to_run(plan.options.models, plan.options.bench), find_gpu()
        self._engines = [(open_engine(bundle, device), classes) for bundle, classes in shares]

    def suggest_uncertain(self, count: int, taken: Collection[int], progress: Progress) -> Iterator[SuggestedFrame]:
        """Yield up to `count` uncertain frames in time order, unlike each other and the frames already `taken`."""
        numbers = np.union1d(self._candidate_frames(count), np.array(list(taken), int))
        candidates, earlier = [], []
        for done, frame in enumerate(scale_frames(self._plan.recording.frames(numbers, THREADS), self._plan.framing)):
            progress(SCORING_SHARE * done / len(numbers))
            candidate = Candidate.from_frame(frame.number, float(self._plan.recording.times[frame.number]), frame.rgb)
            if frame.number in taken:
                earlier.append(candidate)
            elif not (frame.damaged or self._is_blurred(frame.number)) and has_picture(frame.rgb, self._field):
                probabilities, inside = self._predict(frame.rgb)
                if inside >= 0.5:
                    uncertainty = mean_uncertainty(probabilities.values(), self._field)
                    candidates.append(replace(candidate, uncertainty=uncertainty))
        chosen = sorted(candidate.number for candidate in select_diverse(candidates, earlier, count))
        for done, suggestion in enumerate(self._read_suggestions(chosen)):
            progress(SCORING_SHARE + (1 - SCORING_SHARE) * done / len(chosen))
            yield suggestion

    def frame_at(self, time_s: float) -> SuggestedFrame:
        """Return the frame that a player shows at `time_s`, or raise BadInput if it cannot be corrected."""
        recording = self._plan.recording
        if time_s > recording.duration_s + VOTE_RADIUS_S:
            raise BadInput(f"The case ends at {format_time(recording.duration_s)}. Choose an earlier moment.")
        if self._ok[_index_at(self._times, time_s)]:
            for suggestion in self._read_suggestions([int(_index_at(recording.times, time_s))]):
                return suggestion
        raise BadInput(
            f"At {format_time(time_s)} the frame is outside the body, blank or blurred. Choose another moment."
        )

    def _candidate_frames(self, count: int) -> np.ndarray:
        """Return the frame numbers to score. Prefers key frames, since each decodes without other frames."""
        recording = self._plan.recording
        limit = np.clip(CANDIDATES_PER_SUGGESTION * count, MIN_CANDIDATES, MAX_CANDIDATES)
        _, evenly_spaced = np.unique(recording.times // (MIN_SEPARATION_S / 2), return_index=True)
        keys, others = self._filter_inside_body(recording.key_frames), self._filter_inside_body(evenly_spaced)
        numbers = keys if 2 * len(keys) >= min(limit, len(others)) else others
        return numbers[np.linspace(0, len(numbers) - 1, min(limit, len(numbers))).astype(int)]

    def _filter_inside_body(self, numbers: np.ndarray) -> np.ndarray:
        times, unfit = self._plan.recording.times[numbers], self._times[~self._ok]
        clear = np.searchsorted(unfit, times - VOTE_RADIUS_S) == np.searchsorted(
            unfit, times + VOTE_RADIUS_S, side="right"
        )
        return numbers[clear & self._ok[_index_at(self._times, times)]]

    def _read_suggestions(self, numbers: Sequence[int]) -> Iterator[SuggestedFrame]:
        framing = self._plan.framing
        left, top, width, height = framing.crop
        whole = cv2.resize(self._plan.field.astype(np.float32), framing.canvas_size) > 0.5
        field = whole[top : top + height, left : left + width]
        full = Framing(framing.layout, framing.canvas_size, framing.crop, (width, height))
        for frame in scale_frames(self._plan.recording.frames(np.array(numbers, int), THREADS), full):
            small = cv2.resize(frame.rgb, framing.rgb_size, interpolation=cv2.INTER_AREA)
            probabilities, inside = self._predict(small)
            if inside < SURELY_OUTSIDE or not has_picture(small, self._field) or self._is_blurred(frame.number):
                continue
            shown, time_s = field & ~self._redact(frame), float(self._plan.recording.times[frame.number])
            masks = {name: (cv2.resize(each, (width, height)) > 0.5) & shown for name, each in probabilities.items()}
            uncertainty = mean_uncertainty(probabilities.values(), self._field)
            yield SuggestedFrame(frame.number, time_s, uncertainty, frame.rgb * field[..., None], masks)

    def _is_blurred(self, number: int) -> bool:
        """Return whether a frame is wholly blurred. A frame that was not analysed follows the next analysed one."""
        start_s, end_s = self._plan.time_range_of(number)
        return hides_frame(self._redactions.during(start_s, end_s + (0 if number in self._plan.analysed else FRAME_S)))

    def _redact(self, frame: ScaledFrame) -> np.ndarray:
        """Hide the boxes in a frame's RGB, and return their mask."""
        shown, area = self._plan.time_range_of(frame.number), self._plan.geometry.box
        redactions = self._redactions.during(*shown)
        if self._searches:
            found = to_redactions(search_image(frame.rgb, area, insets=not self._plan.options.bench), *shown)
            redactions += apply_edits(found, (), self._plan.options.restored)
        redact_rgb(frame.rgb, redactions, area)
        return box_mask(redactions, area, (frame.rgb.shape[1], frame.rgb.shape[0]))

    def _predict(self, rgb: np.ndarray) -> tuple[dict[ClassName, np.ndarray], float]:
        """Return the probabilities of each class, and the probability that the frame is inside a body."""
        probabilities: dict[ClassName, np.ndarray] = {}
        inside = 1.0
        for engine, classes in self._engines:
            found = engine.predict(rgb[None], None, engine.card.input.size_for(*self._plan.framing.crop[2:]))
            probabilities |= {name: found.probabilities[name][0] for name in classes}
            if found.inside is not None and not self._plan.options.bench:
                inside = min(inside, float(found.inside[0]))
        return probabilities, inside


def _index_at(times: np.ndarray, moments: np.ndarray | float) -> np.ndarray:
    """Return the index of the last time at or before each moment, allowing for a player's rounding to 1 ms."""
    return np.maximum(np.searchsorted(times, moments + 1e-3, side="right") - 1, 0)
