"""An album on disk: a zip of `index.json` and, for each frame, a folder with its picture and layers."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from pydantic import BaseModel, TypeAdapter

from ml.classes import ClassName
from ml.datasets.sample import Split

FILE, INDEX = "album.zip", "index.json"
PICTURE, LABELS = "picture.jpg", "labels.png"


class Attempt(BaseModel):
    """What one model made of a frame."""

    layer: str
    dice: dict[ClassName, float | None]  # null where neither the labels nor the model show the class
    seen: bool  # it was trained on this frame's case


class Leaf(BaseModel):
    key: str  # its folder
    name: str
    case: str
    split: Split | None
    labelled: list[ClassName]
    showing: list[ClassName]
    models: list[Attempt] = []
    disagreement: float = 0  # the share of its pixels on which the models differ, in the classes that it labels


Leaves = TypeAdapter(list[Leaf])


def write_album(path: Path, leaves: Iterable[tuple[Leaf, dict[str, bytes]]]) -> None:
    index = []
    with zipfile.ZipFile(path, "w") as album:
        for leaf, files in leaves:
            index.append(leaf)
            for name, content in files.items():
                album.writestr(f"{leaf.key}/{name}", content)
        album.writestr(INDEX, Leaves.dump_json(index), zipfile.ZIP_DEFLATED)


def read_leaves(file: IO[bytes]) -> list[Leaf]:
    with zipfile.ZipFile(file) as album:
        return Leaves.validate_json(album.read(INDEX))


def read_file(file: IO[bytes], key: str, name: str) -> bytes:
    """Raises KeyError if there is none."""
    with zipfile.ZipFile(file) as album:
        return album.read(f"{key}/{name}")
