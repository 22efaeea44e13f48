"""A synthetic dataset on disk: `images/`, `instrument/`, a metadata file and a contact sheet."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import ValidationError

from ml.datasets.images import to_jpeg
from ml.datasets.splits import METADATA_FILE, Provenance
from ml.errors import BadInput, to_bad_input
from ml.files import staged

JPEG_QUALITY = 92
TILE_WIDTH = 336
OUTLINE = (0, 255, 200)
SHEET = "sheet.jpg"


class SyntheticMetadata(Provenance):
    format: Literal[1] = 1
    kind: Literal["rendered", "translated"]
    made_from: dict[str, Any]  # all settings and inputs that determine the frames
    complete: bool = False
    frames: int = 0
    dropped: dict[str, int] = {}  # translated sets only: reason → count

    @property
    def fingerprint(self) -> str:
        """A hash of the settings and inputs that determine the frames."""
        return hashlib.sha256(json.dumps([self.kind, self.made_from], sort_keys=True).encode()).hexdigest()


def read_metadata(folder: Path) -> SyntheticMetadata | None:
    try:
        return SyntheticMetadata.model_validate_json((folder / METADATA_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValidationError as error:
        raise to_bad_input(f"{folder.name}/{METADATA_FILE}", error) from None


class SyntheticFolder:
    """Writes a synthetic dataset. Each frame is written atomically, so an interrupted run can be resumed."""

    def __init__(self, path: Path, metadata: SyntheticMetadata) -> None:
        self.path, self.metadata = path, metadata
        self.earlier = read_metadata(path)
        if self.earlier and self.earlier.fingerprint != metadata.fingerprint:
            raise BadInput(f"{path.name}: it holds frames made with other settings or inputs. Choose a new folder")
        if not self.earlier and any(path.glob("images/*")):
            raise BadInput(f"{path.name}: it already holds a dataset. Choose a new folder")

    def begin(self) -> None:
        """Write the metadata file, which marks the folder as belonging to this run."""
        self.write(METADATA_FILE, self.metadata.model_dump_json(indent=2).encode())

    def stem(self, index: int) -> str:
        """Return a frame's file stem. Its prefix marks the frame as synthetic in every export format."""
        return f"synthetic-{self.metadata.fingerprint[:8]}__{index:06d}"

    def image_path(self, index: int) -> Path:
        return self.path / "images" / f"{self.stem(index)}.jpg"

    def add(self, index: int, rgb: np.ndarray, mask: np.ndarray) -> None:
        self.write(f"instrument/{self.stem(index)}.png", cv2.imencode(".png", mask.astype(np.uint8) * 255)[1].tobytes())
        self.write(f"images/{self.stem(index)}.jpg", to_jpeg(rgb, JPEG_QUALITY))

    def finish(self, **facts: Any) -> SyntheticMetadata:
        """Mark the dataset as complete in its metadata file, add `facts` to it, and return the metadata."""
        frames = sum(1 for _ in self.path.glob("images/*.jpg"))
        self.metadata = self.metadata.model_copy(update={"complete": True, "frames": frames, **facts})
        self.begin()
        return self.metadata

    def write(self, name: str, content: bytes) -> None:
        replace_file(self.path / name, content)


def replace_file(path: Path, content: bytes) -> None:
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)


def outline_mask(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(rgb.copy(), contours, -1, OUTLINE, max(1, round(rgb.shape[1] / TILE_WIDTH)))


def add_title(rgb: np.ndarray, title: str) -> np.ndarray:
    tile = _resize_to_tile(rgb)
    tile[:22, : 12 + 9 * len(title)] //= 3
    return cv2.putText(tile, title, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)


def contact_sheet(images: Sequence[np.ndarray], columns: int) -> bytes:
    """Return a JPEG contact sheet of equally shaped images, laid out row by row."""
    tiles = [_resize_to_tile(image) for image in images]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    rows = [np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
    return to_jpeg(np.vstack(rows), JPEG_QUALITY)


def _resize_to_tile(rgb: np.ndarray) -> np.ndarray:
    height, width, _ = rgb.shape
    return cv2.resize(rgb, (TILE_WIDTH, round(height * TILE_WIDTH / width)), interpolation=cv2.INTER_AREA)
