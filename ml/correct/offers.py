"""Takes frames out of an analysed case, each with the model's masks to start from."""

import csv
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ml.analysis.plan import Plan
from ml.analysis.report.style import clock
from ml.analysis.report.types import Redaction
from ml.analysis.status import REACH_S, SURELY_OUTSIDE
from ml.classes import ClassName
from ml.correct.choice import APART_S, Candidate, choose, doubt_of
from ml.errors import BadInput
from ml.progress import Progress
from ml.redaction.edits import Timeline, apply_edits
from ml.redaction.hide import FRAME_S, box_mask, hides_frame, redact_rgb
from ml.redaction.search import find_in_still, to_redactions
from ml.segment.choice import find_gpu, models_to_run, open_engine
from ml.video.blank import has_picture
from ml.video.pictures import Framing, Picture, to_pictures

LOOKS_AN_OFFER, FEWEST_LOOKS, MOST_LOOKS = 8, 400, 2000  # frames, however long the case is
LOOKING = 0.85  # of the time
THREADS = 2


@dataclass(frozen=True)
class Offer:
    number: int
    time_s: float
    doubt: float
    rgb: np.ndarray  # the field's box, at the overlay's scale, redacted, and black around the field
    masks: dict[ClassName, np.ndarray]


@dataclass(frozen=True)
class _Look:
    probabilities: dict[ClassName, np.ndarray]
    inside: float


class Picker:
    """A frame must be inside the body by two witnesses: the analysis in `frames_csv`, and the model, now."""

    def __init__(self, plan: Plan, frames_csv: Path, redactions: Sequence[Redaction] | None) -> None:
        """`redactions` are those of the report. If they are None, each offered frame is searched for text."""
        self._searches = redactions is None
        self._redactions = Timeline(plan.options.redactions if redactions is None else redactions)
        self._plan, self._field = plan, plan.geometry.field
        with frames_csv.open(encoding="utf-8", newline="") as file:
            rows = [(float(row["time_s"]), row["status"] == "ok") for row in csv.DictReader(file)]
        self._times, self._ok = (np.array(column) for column in zip(*rows, strict=True))
        shares, device = models_to_run(plan.options.models, plan.options.bench), find_gpu()
        self._engines = [(open_engine(bundle, device), classes) for bundle, classes in shares]

    def doubtful(self, count: int, taken: Collection[int], progress: Progress) -> Iterator[Offer]:
        """Up to `count` frames, in the order of time, that are unlike each other and those `taken` before."""
        numbers = np.union1d(self._to_look_at(count), np.array(list(taken), int))
        candidates, earlier = [], []
        for done, picture in enumerate(to_pictures(self._plan.recording.frames(numbers, THREADS), self._plan.framing)):
            progress(LOOKING * done / len(numbers))
            seen = Candidate.of(picture.number, self._time_of(picture.number), picture.rgb)
            if picture.number in taken:
                earlier.append(seen)
            elif not (picture.damaged or self._is_blurred(picture.number)) and has_picture(picture.rgb, self._field):
                look = self._look(picture.rgb)
                if look.inside >= 0.5:
                    candidates.append(replace(seen, doubt=doubt_of(look.probabilities.values(), self._field)))
        chosen = sorted(candidate.number for candidate in choose(candidates, earlier, count))
        for done, offer in enumerate(self._offers(chosen)):
            progress(LOOKING + (1 - LOOKING) * done / len(chosen))
            yield offer

    def at(self, time_s: float) -> Offer:
        """The frame that a player shows at that moment."""
        recording = self._plan.recording
        if time_s > recording.duration_s + REACH_S:
            raise BadInput(f"The case ends at {clock(recording.duration_s)}. Choose an earlier moment.")
        offers = self._offers([int(_latest(recording.times, time_s))]) if self._ok[_latest(self._times, time_s)] else ()
        for offer in offers:
            return offer
        raise BadInput(f"At {clock(time_s)} the frame is outside the body, blank or blurred. Choose another moment.")

    def _to_look_at(self, count: int) -> np.ndarray:
        """Key frames where there are enough, since each costs one frame's decoding."""
        recording, most = self._plan.recording, np.clip(LOOKS_AN_OFFER * count, FEWEST_LOOKS, MOST_LOOKS)
        _, twice_a_gap = np.unique(recording.times // (APART_S / 2), return_index=True)
        keys, others = self._well_inside(recording.key_frames), self._well_inside(twice_a_gap)
        numbers = keys if 2 * len(keys) >= min(most, len(others)) else others
        return numbers[np.linspace(0, len(numbers) - 1, min(most, len(numbers))).astype(int)]

    def _well_inside(self, numbers: np.ndarray) -> np.ndarray:
        times, unfit = self._plan.recording.times[numbers], self._times[~self._ok]
        clear = np.searchsorted(unfit, times - REACH_S) == np.searchsorted(unfit, times + REACH_S, side="right")
        return numbers[clear & self._ok[_latest(self._times, times)]]

    def _offers(self, numbers: Sequence[int]) -> Iterator[Offer]:
        framing = self._plan.framing
        left, top, width, height = framing.crop
        whole = cv2.resize(self._plan.field.astype(np.float32), framing.canvas_size) > 0.5
        field = whole[top : top + height, left : left + width]
        full = Framing(framing.layout, framing.canvas_size, framing.crop, (width, height))
        for picture in to_pictures(self._plan.recording.frames(np.array(numbers, int), THREADS), full):
            small = cv2.resize(picture.rgb, framing.rgb_size, interpolation=cv2.INTER_AREA)
            look = self._look(small)
            if (
                look.inside >= SURELY_OUTSIDE
                and has_picture(small, self._field)
                and not self._is_blurred(picture.number)
            ):
                chances, shown = look.probabilities, field & ~self._redact(picture)
                masks = {name: (cv2.resize(each, (width, height)) > 0.5) & shown for name, each in chances.items()}
                doubt = doubt_of(chances.values(), self._field)
                yield Offer(picture.number, self._time_of(picture.number), doubt, picture.rgb * field[..., None], masks)

    def _is_blurred(self, number: int) -> bool:
        """A frame that was not analysed is also blurred if the next analysed one is."""
        start_s, end_s = self._plan.shown(number)
        return hides_frame(self._redactions.during(start_s, end_s + (0 if number in self._plan.analysed else FRAME_S)))

    def _redact(self, picture: Picture) -> np.ndarray:
        """Hide the boxes in a frame's RGB, and return their mask."""
        shown, area = self._plan.shown(picture.number), self._plan.geometry.box
        redactions = self._redactions.during(*shown)
        if self._searches:
            found = to_redactions(find_in_still(picture.rgb, area, insets=not self._plan.options.bench), *shown)
            redactions += apply_edits(found, (), self._plan.options.restored)
        redact_rgb(picture.rgb, redactions, area)
        return box_mask(redactions, area, (picture.rgb.shape[1], picture.rgb.shape[0]))

    def _look(self, rgb: np.ndarray) -> _Look:
        probabilities: dict[ClassName, np.ndarray] = {}
        inside = 1.0
        for engine, classes in self._engines:
            found = engine.predict(rgb[None], None, engine.card.input.size_for(*self._plan.framing.crop[2:]))
            probabilities |= {name: found.probabilities[name][0] for name in classes}
            if found.inside is not None and not self._plan.options.bench:
                inside = min(inside, float(found.inside[0]))
        return _Look(probabilities, inside)

    def _time_of(self, number: int) -> float:
        return float(self._plan.recording.times[number])


def _latest(times: np.ndarray, moments: np.ndarray | float) -> np.ndarray:
    """The place of the last time at or before each moment. A player's clock rounds to the millisecond."""
    return np.maximum(np.searchsorted(times, moments + 1e-3, side="right") - 1, 0)
