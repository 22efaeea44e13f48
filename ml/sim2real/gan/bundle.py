"""A trained pair of generators on disk: a zip of a card and safetensors weights."""

import hashlib
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from ml.errors import BadInput, to_bad_input
from ml.segment.bundle import CARD, WEIGHTS, Bundle
from ml.segment.card import Lineage, Strict
from ml.sim2real.gan.recipe import GeneratorSpec


class GeneratorCard(Strict):
    format: Literal[1] = 1
    kind: Literal["generator"]
    name: str = Field(min_length=1, max_length=200)
    network: GeneratorSpec
    frame_size: tuple[int, int]  # width and height of the training renders
    recipe: dict[str, Any]
    renders: int
    real_frames: int
    trained_cases: tuple[str, ...]  # of the real frames
    masks_from: Lineage  # the model that cut out the real instruments


@dataclass(frozen=True)
class GeneratorBundle:
    label: str
    card: GeneratorCard
    weights: bytes  # `to_real.*` and `to_render.*`

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.card.model_dump_json().encode() + self.weights).hexdigest()

    def to_zip_bytes(self) -> bytes:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr(zipfile.ZipInfo(CARD), self.card.model_dump_json(indent=2) + "\n")
            archive.writestr(zipfile.ZipInfo(WEIGHTS), self.weights)
        return content.getvalue()


def open_generator(path: Path, label: str | None = None) -> GeneratorBundle:
    files = Bundle(path, label or path.name)
    try:
        card = GeneratorCard.model_validate_json(files.read(CARD).decode("utf-8-sig", "replace"))
    except ValidationError as error:
        if any(detail["loc"] == ("kind",) for detail in error.errors()):
            raise BadInput(f"{files.label}: this is not a generator, such as `trocar cyclegan` writes") from None
        raise to_bad_input(f"{files.label}: {CARD}", error) from None
    return GeneratorBundle(files.label, card, files.read(WEIGHTS))
