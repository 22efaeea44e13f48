"""Masks for single pictures."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ml.classes import ClassName
from ml.datasets.images import read_image
from ml.errors import BadInput
from ml.files import staged
from ml.progress import Progress, no_progress
from ml.segment.bundle import Bundle
from ml.segment.choice import find_gpu, open_engine, share_classes
from ml.segment.engine import Engine
from ml.segment.margins import within_margins

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


def segment_still(engine: Engine, rgb: np.ndarray) -> dict[ClassName, np.ndarray]:
    """Bool masks at the picture's size. Probabilities are enlarged before the threshold, so edges stay smooth."""
    window = within_margins(rgb)
    seen = np.ascontiguousarray(rgb[window])
    found = engine.predict(seen[None], None, engine.card.input.size_for(seen.shape[1], seen.shape[0]))
    masks = {name: np.zeros(rgb.shape[:2], bool) for name in found.probabilities}
    for name, mask in masks.items():
        mask[window] = found.probabilities[name][0] > 0.5
    return masks


def segment_folder(folder: Path, out: Path, bundles: Sequence[Bundle], progress: Progress = no_progress) -> int:
    """Writes CLASS/STEM.png for each image, all or none, and returns the number of images."""
    images, device = _images_in(folder), find_gpu()
    engines = [(open_engine(bundle, device), classes) for bundle, classes in share_classes(bundles)]
    with staged(out) as scratch:
        for done, image in enumerate(images, 1):
            rgb = read_image(image)
            for engine, classes in engines:
                masks = segment_still(engine, rgb)
                for name in classes:
                    (scratch / name).mkdir(exist_ok=True)
                    png = cv2.imencode(".png", masks[name] * np.uint8(255))[1]
                    (scratch / name / f"{image.stem}.png").write_bytes(png.tobytes())
            progress(done / len(images))
    return len(images)


def _images_in(folder: Path) -> list[Path]:
    images: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        is_image = path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
        if is_image and (other := images.setdefault(path.stem, path)) != path:
            raise BadInput(f"{path.name}: its masks would overwrite those of {other.name}; rename one of them")
    if not images:
        raise BadInput(f"{folder}: no images in this folder ({', '.join(SUFFIXES)})")
    return list(images.values())
