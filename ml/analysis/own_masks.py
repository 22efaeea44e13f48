"""The user's own masks: a folder for each class, and a PNG for each frame."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ml.analysis.labelled import Labelled, MaskSource
from ml.analysis.plan import Plan
from ml.classes import CLASSES, ClassName
from ml.datasets.images import apply_orientation, size_and_orientation
from ml.datasets.masks import read_mask
from ml.datasets.tree import File
from ml.errors import BadInput
from ml.video.filters import MAX_ASPECT_ERROR
from ml.video.scaling import ScaledFrame


def list_masks(folder: Path) -> dict[ClassName, dict[int, str]]:
    """For each class that has a folder, and each frame's number, the mask's path within `folder`."""
    found: dict[ClassName, dict[int, str]] = {}
    homes = [(name, home) for name in CLASSES for home in folder.iterdir() if home.name.lower() == name]
    for name, home in homes:
        files = found.setdefault(name, {})
        for file in sorted(os.listdir(home)):  # noqa: PTH208 (a Path for each of a million files is slow)
            (stem, _, suffix), path = file.rpartition("."), f"{home.name}/{file}"
            is_mask = suffix.lower() == "png" and stem.isdecimal()
            if is_mask and (other := files.setdefault(int(stem), path)) != path:
                raise BadInput(f"{folder}: {other} and {path} are masks of the same frame; remove one")
        if not files:
            raise BadInput(f"{home}: no masks numbered by frame, such as 000000.png")
    if not found:
        raise BadInput(f"{folder}: it has neither a blood/ nor an instrument/ folder of masks")
    return found


class OwnMasks:
    """A frame with no file has no figures for that class."""

    def __init__(self, folder: Path, plan: Plan, judge: MaskSource) -> None:
        """`judge` says which frames have a picture, and which are inside a body."""
        self._folder, self._plan, self._files, self._judge = folder, plan, list_masks(folder), judge
        frames = len(plan.recording.times)
        for files in self._files.values():
            if max(files) >= frames:
                raise BadInput(
                    f"{folder / files[max(files)]}: the recording's frames are numbered 0 to {frames - 1}, "
                    "so the masks are numbered from 1 or belong to another recording"
                )

    def label(self, pictures: Iterator[ScaledFrame]) -> Iterator[Labelled]:
        for frame in self._judge.label(pictures):
            if frame.masks is not None:
                number = frame.picture.number
                names = {name: files[number] for name, files in self._files.items() if number in files}
                frame = replace(frame, masks={name: self._read(self._folder / file) for name, file in names.items()})
            yield frame

    def _read(self, path: Path) -> np.ndarray:
        """Any pixel that is neither black nor clear is marked."""
        _, orientation = size_and_orientation(path, str(path))  # refuses one that is too large to decode
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if image is None:
            raise BadInput(f"{path}: not a readable PNG")
        image = apply_orientation(image, orientation)
        if image.shape[2:] == (4,) and not image[..., 3].all():  # a drawing layer: its clear pixels may have any colour
            layer = read_mask(File(path, str(path)))
            image = np.take(layer.colours.any(axis=1), layer.index).view(np.uint8)
        geometry, (height, width) = self._plan.geometry, image.shape[:2]
        across, down = width / geometry.display_size[0], height / geometry.display_size[1]
        if abs(across / down - 1) > MAX_ASPECT_ERROR:
            shown = "{}×{}".format(*geometry.display_size)
            raise BadInput(f"{path}: the mask is {width}×{height}, but the recording is displayed at {shown}")
        left, top, box_width, box_height = geometry.box
        crop = image[
            round(top * down) : round((top + box_height) * down),
            round(left * across) : round((left + box_width) * across),
        ]
        if not crop.size:
            raise BadInput(f"{path}: at {width}×{height}, the mask is too small to show the scope's picture")
        marked = (np.maximum.reduce(cv2.split(crop)[:3]) > 0) * np.uint8(255)
        return (cv2.resize(marked, geometry.size, interpolation=cv2.INTER_AREA) > 127) & geometry.field
