"""Stores each frame's counts as they are computed, so that an interrupted evaluation can resume."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from ml.classes import ClassName
from ml.datasets.sample import Labels
from ml.training.metrics import Confusion


class Outcome(NamedTuple):
    """The result of one model on one frame."""

    counts: dict[ClassName, Confusion]
    wall_s: float
    cpu_s: float


LINE = TypeAdapter(tuple[str, Outcome])


def frame_key(image: Path, labels: Labels) -> str:
    """Return a hash of the image and its labels, so that a corrected frame is scored again."""
    digest = hashlib.sha256(image.read_bytes())
    for name, plane in labels.items():
        digest.update(name.encode() + plane.tobytes())
    return digest.hexdigest()


class Journal:
    def __init__(self, work: Path) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self._path = work / "scored.jsonl"
        self._earlier: dict[str, Outcome] = {}
        with suppress(FileNotFoundError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValidationError):  # a line that was cut off by the interruption
                    key, outcome = LINE.validate_json(line)
                    self._earlier[key] = outcome

    def recall(self, key: str, score: Callable[[], Outcome]) -> Outcome:
        """Return the stored outcome for `key`, or else compute it with `score` and store it."""
        if not (outcome := self._earlier.get(key)):
            outcome = score()
            with self._path.open("ab") as file:
                file.write(b"\n" + LINE.dump_json((key, outcome)))
        return outcome
