"""Segmentation of single images and folders of images."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ml.classes import ClassName
from ml.datasets.images import read_image
from ml.datasets.tree import IMAGE_SUFFIXES
from ml.errors import BadInput
from ml.files import is_clutter, staged
from ml.progress import Progress, no_progress
from ml.segment.bundle import Bundle
from ml.segment.engine import Engine, Prediction
from ml.segment.selection import assign_classes, find_gpu, open_engine
from ml.video.field import find_content_area


def predict_image(engine: Engine, rgb: np.ndarray) -> Prediction:
    """Return probabilities for one image, as a batch of one at its size. They are 0 in its black margins."""
    rows, columns = find_content_area(rgb)
    cropped = np.ascontiguousarray(rgb[rows, columns])
    prediction = engine.predict(cropped[None], None, engine.card.input.size_for(cropped.shape[1], cropped.shape[0]))
    whole = {name: np.zeros((1, *rgb.shape[:2]), np.float32) for name in prediction.probabilities}
    for name, maps in whole.items():
        maps[:, rows, columns] = prediction.probabilities[name]
    return Prediction(whole, prediction.inside)


def segment_image(engine: Engine, rgb: np.ndarray) -> dict[ClassName, np.ndarray]:
    """Return a bool mask for each class at the image's size. Thresholding after upscaling keeps edges smooth."""
    return {name: maps[0] > 0.5 for name, maps in predict_image(engine, rgb).probabilities.items()}


def segment_folder(folder: Path, out: Path, bundles: Sequence[Bundle], progress: Progress = no_progress) -> int:
    """Write CLASS/STEM.png for each image, all or none, and return the number of images."""
    images, device = _list_images(folder), find_gpu()
    engines = [(open_engine(bundle, device), classes) for bundle, classes in assign_classes(bundles)]
    if folder.resolve().is_relative_to(out.resolve()):  # masks beside their images may be somebody's labels
        targets = (out / name / f"{image.stem}.png" for _, classes in engines for name in classes for image in images)
        if label := next(filter(Path.exists, targets), None):
            raise BadInput(f"{label}: this label of the dataset would be overwritten. Choose a new folder for --out")
    with staged(out) as scratch:
        for done, image in enumerate(images, 1):
            rgb = read_image(image)
            for engine, classes in engines:
                masks = segment_image(engine, rgb)
                for name in classes:
                    (scratch / name).mkdir(exist_ok=True)
                    png = cv2.imencode(".png", masks[name] * np.uint8(255))[1]
                    (scratch / name / f"{image.stem}.png").write_bytes(png.tobytes())
            progress(done / len(images))
    return len(images)


def _list_images(folder: Path) -> list[Path]:
    """Return a folder's images. Raise BadInput if there are none, or if two have the same stem."""
    images: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        is_image = path.suffix.lower() in IMAGE_SUFFIXES and not is_clutter(path.name) and path.is_file()
        if is_image and (other := images.setdefault(path.stem, path)) != path:
            raise BadInput(f"{path.name}: its masks would overwrite those of {other.name}; rename one of them")
    if not images:
        raise BadInput(f"{folder}: no images in this folder ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return list(images.values())
