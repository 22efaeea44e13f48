"""Keeps each frame's counts as they are found, so that a stopped evaluation goes on where it was."""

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
    """Of one model on one frame."""

    counts: dict[ClassName, Confusion]
    wall_s: float
    cpu_s: float


LINE = TypeAdapter(tuple[str, Outcome])


def frame_key(image: Path, labels: Labels) -> str:
    """By content, so that a frame whose labels were mended since is scored again."""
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
                with suppress(ValidationError):  # cut off by the stop
                    key, outcome = LINE.validate_json(line)
                    self._earlier[key] = outcome

    def recall(self, key: str, score: Callable[[], Outcome]) -> Outcome:
        """What an earlier attempt found, or else what `score` finds now."""
        if not (outcome := self._earlier.get(key)):
            outcome = score()
            with self._path.open("ab") as file:
                file.write(b"\n" + LINE.dump_json((key, outcome)))
        return outcome
