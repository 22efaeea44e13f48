"""A synthetic dataset on disk: `images/`, `instrument/` and a note of how it was made."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import ValidationError

from ml.datasets.images import to_jpeg
from ml.datasets.tissue import NOTE, Tissue
from ml.errors import BadInput, explain
from ml.files import staged

SHEET = "sheet.jpg"


class Note(Tissue):
    format: Literal[1] = 1
    kind: Literal["rendered", "translated"]
    made_from: dict[str, Any]  # settings and inputs: all that decides the frames
    complete: bool = False
    frames: int = 0
    dropped: dict[str, int] = {}  # translated only: why → how many

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps([self.kind, self.made_from], sort_keys=True).encode()).hexdigest()


def read_note(folder: Path) -> Note | None:
    try:
        return Note.model_validate_json((folder / NOTE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValidationError as error:
        raise explain(f"{folder.name}/{NOTE}", error) from None


class SyntheticFolder:
    """Each frame appears whole, so a stopped run leaves a smaller set that the same run goes on with."""

    def __init__(self, path: Path, note: Note) -> None:
        self.path, self.note = path, note
        self.earlier = read_note(path)
        if self.earlier:
            if self.earlier.fingerprint != note.fingerprint:
                raise BadInput(f"{path.name}: it holds frames made with other settings or inputs. Choose a new folder")
        elif any(path.glob("images/*")):
            raise BadInput(f"{path.name}: it already holds a dataset. Choose a new folder")

    def begin(self) -> None:
        """Claims the folder for this run."""
        self.write(NOTE, self.note.model_dump_json(indent=2).encode())

    def stem(self, index: int) -> str:
        """The prefix marks a frame as synthetic in every format that the set is exported to."""
        return f"synthetic-{self.note.fingerprint[:8]}__{index:06d}"

    def image(self, index: int) -> Path:
        return self.path / "images" / f"{self.stem(index)}.jpg"

    def add(self, index: int, rgb: np.ndarray, mask: np.ndarray) -> None:
        self.write(f"instrument/{self.stem(index)}.png", cv2.imencode(".png", mask.astype(np.uint8) * 255)[1].tobytes())
        self.write(f"images/{self.stem(index)}.jpg", as_jpeg(rgb))

    def finish(self, **facts: Any) -> Note:
        frames = sum(1 for _ in self.path.glob("images/*.jpg"))
        self.note = self.note.model_copy(update={"complete": True, "frames": frames, **facts})
        self.begin()
        return self.note

    def write(self, name: str, content: bytes) -> None:
        replace_file(self.path / name, content)


def replace_file(path: Path, content: bytes) -> None:
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)


def as_jpeg(rgb: np.ndarray) -> bytes:
    return to_jpeg(rgb, quality=92)
