"""The preview archive: a zip with `index.json` and, for each frame, a folder with its thumbnail and layers."""

import zipfile
from typing import IO

from pydantic import BaseModel, TypeAdapter

from ml.classes import ClassName
from ml.datasets.sample import Split

FILE, INDEX = "album.zip", "index.json"
THUMBNAIL, LABELS = "picture.jpg", "labels.png"


class ModelPreview(BaseModel):
    """One model's prediction for a preview frame."""

    layer: str
    dice: dict[ClassName, float | None]  # null where neither the labels nor the model show the class
    seen: bool  # the model was trained on this frame's case


class PreviewFrame(BaseModel):
    key: str  # its folder in the archive
    name: str
    case: str
    split: Split | None
    labelled: list[ClassName]
    showing: list[ClassName]
    models: list[ModelPreview] = []
    disagreement: float = 0  # the fraction of pixels on which the models differ, in the labelled classes


FrameList = TypeAdapter(list[PreviewFrame])


def read_frames(file: IO[bytes]) -> list[PreviewFrame]:
    with zipfile.ZipFile(file) as archive:
        return FrameList.validate_json(archive.read(INDEX))


def read_file(file: IO[bytes], key: str, name: str) -> bytes:
    """Return one file of a frame in a preview archive. Raise KeyError if it does not exist."""
    with zipfile.ZipFile(file) as archive:
        return archive.read(f"{key}/{name}")
