"""Ultralytics YOLO polygons: `labels/` mirrors `images/`, and `data.yaml` or `classes.txt` names the classes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from pydantic import BaseModel, TypeAdapter

from ml.datasets.documents import FailFastList, load_yaml, validate_content
from ml.datasets.frames import MAX_SHAPES, AnnotatedImage, Frame, ReadContext
from ml.datasets.naming import split_from_names
from ml.datasets.sample import Split
from ml.datasets.shapes import Shape, box_corners, fill_polygon
from ml.datasets.tree import EXCLUDE_ONE, MAX_DEPTH, File, Key, Tree, key_of
from ml.errors import BadInput, Option
from ml.view import Size


class Settings(BaseModel):
    names: dict[int, str] | FailFastList[str] = []
    train: str | FailFastList[str] = []
    val: str | FailFastList[str] = []
    test: str | FailFastList[str] = []


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of YOLO segmentation datasets."""
    tree = context.tree
    texts = {file.key: file for file in tree.files if file.suffix == ".txt" and "labels" in file.folder}
    label_folders = {key[:-1] for key in texts}
    groups: dict[File | None, list[tuple[File, File | None]]] = defaultdict(list)
    configs: dict[Key, File | None] = {}
    for image in tree.images:
        if (folder := _label_folder(image.folder)) in label_folders:
            if folder not in configs:
                configs[folder] = _find_config(tree, folder)
            groups[configs[folder]].append((image, texts.get((*folder, f"{image.stem}.txt"))))
    if groups or any(_find_config(tree, folder) for folder in label_folders):
        unused = set(texts.values()) - {text for pairs in groups.values() for _, text in pairs}
        context.missing_images.update(file.name for file in unused if file.stem != "classes")
    for config, pairs in groups.items():
        if not (first := next((text for _, text in pairs if text), None)):
            continue
        settings = _read_settings(config)
        names = settings.names if isinstance(settings.names, dict) else dict(enumerate(settings.names))
        splits, missing = _read_splits(tree, config, settings) if config else ({}, [])
        # Roboflow lists empty splits, so a missing split is an error only if some images have no split.
        unsplit = (image for image, _ in pairs if image not in splits and not split_from_names(image.folder))
        if missing and not context.options.resplit and any(unsplit):
            raise BadInput(f"{config}: {missing[0]} is not in the set: correct it, or give ", Option("resplit"))
        annotated_images = []
        for image, text in pairs:
            shapes = list(islice(_read_shapes(text, names), MAX_SHAPES + 1)) if text else []
            annotated_images.append(AnnotatedImage(image, text or image, shapes, split=splits.get(image)))
        yield from context.frames_from_shapes(annotated_images, names.values(), config or first.name.rpartition("/")[0])


def _label_folder(folder: Key) -> Key:
    """Return the label folder for an image folder: as in Ultralytics, the last `images` becomes `labels`."""
    positions = [position for position, name in enumerate(folder) if name == "images"]
    return (*folder[: positions[-1]], "labels", *folder[positions[-1] + 1 :]) if positions else ()


def _find_config(tree: Tree, folder: Key) -> File | None:
    """Return the closest file that names the classes, such as data.yaml, or None."""
    for depth in range(len(folder), -1, -1):
        if usual := tree.get((*folder[:depth], "data.yaml")):
            return usual
        files = tree.files_in(folder[:depth])
        found = [file for file in files if file.suffix in (".yaml", ".yml") and file.contains("names", 1)]
        if len(found) > 1:
            raise BadInput(f"both {found[0]} and {found[1]} name the classes: ", *EXCLUDE_ONE)
        if found := found or [file for file in files if file.key[-1] in ("classes.txt", "obj.names")]:
            return found[0]
    return None


def _read_settings(file: File | None) -> Settings:
    """Read the class names and splits from data.yaml, or only the names from a text file."""
    if not file:
        return Settings()
    if file.suffix not in (".yaml", ".yml"):
        return Settings(names=[line for _, line in file.read_lines()])
    content = load_yaml(file)
    if not isinstance(content, dict):
        raise BadInput(f"{file}: expected settings such as names: [instrument, blood]")
    if "kpt_shape" in content:
        raise BadInput(f"{file}: holds poses, and training needs outlines: export it for segmentation")
    return validate_content(TypeAdapter(Settings), content, file)


def _read_splits(tree: Tree, config: File, settings: Settings) -> tuple[dict[File, Split], list[str]]:
    """Return each image's split, and the val and test entries (folders or image lists) that match no file."""
    missing = []
    entries: dict[Split, str | list[str]] = {"test": settings.test, "val": settings.val, "train": settings.train}
    named: dict[Key, Split] = {}  # an entry in both train and val counts as train
    for split, listed in entries.items():
        for entry in map(key_of, [listed] if isinstance(listed, str) else listed):
            # An entry often starts with folders of another machine.
            endings = ((*config.folder, *entry[start:]) for start in range(len(entry))[-MAX_DEPTH:])
            if key := next((key for key in endings if tree.get(key) or tree.images_under(key)), None):
                named[key] = split
            elif entry and split != "train":
                missing.append("/".join(entry))
    splits: dict[File, Split] = {}
    for key in sorted(named, key=len):
        images = tree.images_under(key)
        if text := tree.get(key):
            found = (tree.find_image(name, [config.folder], text) for name in text.read_names())
            images = list(filter(None, found))
        splits |= dict.fromkeys(images, named[key])
    return splits, missing


def _read_shapes(file: File, names: dict[int, str]) -> Iterator[Shape]:
    """Yield the polygons and boxes of a YOLO label file."""
    for number, line in file.read_lines():
        where = f"{file}, line {number}"
        try:
            index, *values = map(float, line.split())
        except ValueError:
            raise BadInput(f"{where}: expected numbers with spaces between them, and a point for decimals") from None
        if not index.is_integer() or (names and index not in names):
            raise BadInput(f"{where}: the class {index:g} is not among the set's names")
        if len(values) < 4 or len(values) % 2:
            raise BadInput(f"{where}: expected a class and then pairs of x and y")
        if not all(-0.5 <= value <= 1.5 for value in values):
            raise BadInput(f"{where}: coordinates must be fractions of the image, from 0 to 1")
        points = np.reshape(values, (-1, 2))
        if is_box := len(points) == 2:
            points = box_corners(*(points[0] - points[1] / 2), *(points[0] + points[1] / 2))
        yield Shape(names.get(int(index), str(int(index))), partial(_fill_relative_polygon, points), is_box)


def _fill_relative_polygon(points: np.ndarray, size: Size) -> np.ndarray:
    """Return a polygon with coordinates from 0 to 1 as a bool mask of the given size."""
    return fill_polygon(points * size, size)
