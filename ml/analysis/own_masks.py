"""The user's own masks: a folder for each class, and a PNG for each frame."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ml.analysis.frames import LabelledFrame
from ml.classes import CLASSES, ClassName
from ml.datasets.images import apply_orientation, size_and_orientation
from ml.datasets.masks import read_mask
from ml.datasets.tree import File
from ml.errors import BadInput
from ml.video.filters import MAX_ASPECT_ERROR
from ml.view import Geometry


def list_masks(folder: Path) -> dict[ClassName, dict[int, str]]:
    """Return the path of each mask relative to `folder`, by class and frame number."""
    found: dict[ClassName, dict[int, str]] = {}
    subfolders = [
        (name, subfolder) for name in CLASSES for subfolder in folder.iterdir() if subfolder.name.lower() == name
    ]
    for name, subfolder in subfolders:
        files = found.setdefault(name, {})
        for file in sorted(os.listdir(subfolder)):  # noqa: PTH208 (a Path for each of a million files is slow)
            (stem, _, suffix), path = file.rpartition("."), f"{subfolder.name}/{file}"
            is_mask = suffix.lower() == "png" and stem.isdecimal()
            if is_mask and (other := files.setdefault(int(stem), path)) != path:
                raise BadInput(f"{folder}: {other} and {path} are masks of the same frame; remove one")
        if not files:
            raise BadInput(f"{subfolder}: no masks numbered by frame, such as 000000.png")
    if not found:
        raise BadInput(f"{folder}: it has neither a blood/ nor an instrument/ folder of masks")
    return found


def check_mask_numbers(folder: Path, frames: int) -> None:
    """Raise BadInput if a mask's number is beyond the last of a recording's frames."""
    for files in list_masks(folder).values():
        if max(files) >= frames:
            raise BadInput(
                f"{folder / files[max(files)]}: the recording's frames are numbered 0 to {frames - 1}, "
                "so the masks are numbered from 1 or belong to another recording"
            )


class OwnMasks:
    def __init__(self, folder: Path, geometry: Geometry) -> None:
        self._folder, self._geometry, self._files = folder, geometry, list_masks(folder)

    def attach(self, frames: Iterator[LabelledFrame]) -> Iterator[LabelledFrame]:
        """Yield each frame with the user's masks. A class with no file for a frame is not measured in it."""
        for frame in frames:
            for name, files in self._files.items():
                if frame.status == "ok" and frame.index in files:
                    frame.masks[name] = self._read(self._folder / files[frame.index])
            yield frame

    def _read(self, path: Path) -> np.ndarray:
        """Return a mask at the working size, in which every pixel that is neither black nor transparent is set."""
        _, orientation = size_and_orientation(path, str(path))  # refuses one that is too large to decode
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if image is None:
            raise BadInput(f"{path}: not a readable PNG")
        image = apply_orientation(image, orientation)
        if image.shape[2:] == (4,) and not image[..., 3].all():  # a drawing layer: transparent pixels have any colour
            layer = read_mask(File(path, str(path)))
            image = np.take(layer.colours.any(axis=1), layer.index).view(np.uint8)
        geometry, (height, width) = self._geometry, image.shape[:2]
        scale_x, scale_y = width / geometry.display_size[0], height / geometry.display_size[1]
        if abs(scale_x / scale_y - 1) > MAX_ASPECT_ERROR:
            shown = "{}×{}".format(*geometry.display_size)
            raise BadInput(f"{path}: the mask is {width}×{height}, but the recording is displayed at {shown}")
        left, top, box_width, box_height = geometry.box
        crop = image[
            round(top * scale_y) : round((top + box_height) * scale_y),
            round(left * scale_x) : round((left + box_width) * scale_x),
        ]
        if not crop.size:
            raise BadInput(f"{path}: at {width}×{height}, the mask is too small to show the scope's picture")
        marked = (np.maximum.reduce(cv2.split(crop)[:3]) > 0) * np.uint8(255)
        return (cv2.resize(marked, geometry.size, interpolation=cv2.INTER_AREA) > 127) & geometry.field
