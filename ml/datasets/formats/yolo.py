"""Ultralytics YOLO polygons: `labels/` mirrors `images/`, and `data.yaml` or `classes.txt` names the classes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from pydantic import BaseModel, TypeAdapter

from ml.datasets.documents import Items, load_yaml, validated
from ml.datasets.frames import MAX_SHAPES, Drawing, Frame, Intake
from ml.datasets.naming import split_named
from ml.datasets.sample import Split
from ml.datasets.shapes import Shape, corners, polygon
from ml.datasets.tree import MOST_LEVELS, File, Key, Tree, key_of
from ml.errors import BadInput
from ml.view import Size


class Settings(BaseModel):
    names: dict[int, str] | Items[str] = []
    train: str | Items[str] = []
    val: str | Items[str] = []
    test: str | Items[str] = []


def read(intake: Intake) -> Iterator[Frame]:
    tree = intake.tree
    texts = {file.key: file for file in tree.files if file.suffix == ".txt" and "labels" in file.folder}
    label_folders = {key[:-1] for key in texts}
    groups: dict[File | None, list[tuple[File, File | None]]] = defaultdict(list)
    described: dict[Key, File | None] = {}
    for image in tree.pictures:
        if (folder := _label_folder(image.folder)) in label_folders:
            if folder not in described:
                described[folder] = _description(tree, folder)
            groups[described[folder]].append((image, texts.get((*folder, f"{image.stem}.txt"))))
    if groups or any(_description(tree, folder) for folder in label_folders):
        unused = set(texts.values()) - {text for pairs in groups.values() for _, text in pairs}
        intake.missing_images.update(file.name for file in unused if file.stem != "classes")
    for description, pairs in groups.items():
        if not (first := next((text for _, text in pairs if text), None)):
            continue
        settings = _settings(description)
        names = settings.names if isinstance(settings.names, dict) else dict(enumerate(settings.names))
        splits, lost = _splits(tree, description, settings) if description else ({}, [])
        # Roboflow lists splits that it left empty. One that is lost while images lack a split is a slip.
        if (
            lost
            and not intake.options.resplit
            and any(image not in splits and not split_named(image.folder) for image, _ in pairs)
        ):
            raise BadInput(f"{description}: {lost[0]} is not in the set: correct it, or give --resplit")
        drawings = [
            Drawing(
                image,
                text or image,
                list(islice(_shapes(text, names), MAX_SHAPES + 1)) if text else [],
                split=splits.get(image),
            )
            for image, text in pairs
        ]
        yield from intake.drawn(drawings, names.values(), description or first.name.rpartition("/")[0])


def _label_folder(folder: Key) -> Key:
    """Ultralytics swaps the last `images` of a path for `labels`."""
    places = [place for place, name in enumerate(folder) if name == "images"]
    return (*folder[: places[-1]], "labels", *folder[places[-1] + 1 :]) if places else ()


def _description(tree: Tree, folder: Key) -> File | None:
    """The closest file that names the classes."""
    for depth in range(len(folder), -1, -1):
        if usual := tree.get((*folder[:depth], "data.yaml")):
            return usual
        files = tree.files_in(folder[:depth])
        found = [file for file in files if file.suffix in (".yaml", ".yml") and file.mentions("names", 1)]
        if len(found) > 1:
            raise BadInput(f"both {found[0]} and {found[1]} name the classes: leave one out with --exclude")
        if found := found or [file for file in files if file.key[-1] in ("classes.txt", "obj.names")]:
            return found[0]
    return None


def _settings(file: File | None) -> Settings:
    if not file:
        return Settings()
    if file.suffix not in (".yaml", ".yml"):
        return Settings(names=[line for _, line in file.read_lines()])
    content = load_yaml(file)
    if not isinstance(content, dict):
        raise BadInput(f"{file}: expected settings such as names: [instrument, blood]")
    if "kpt_shape" in content:
        raise BadInput(f"{file}: holds poses, and training needs outlines: export it for segmentation")
    return validated(TypeAdapter(Settings), content, file)


def _splits(tree: Tree, description: File, settings: Settings) -> tuple[dict[File, Split], list[str]]:
    """Each image's split, and the held-out entries that lead nowhere.

    An entry is a folder or a list of images, and often starts with folders of another machine.
    """
    lost = []
    entries: dict[Split, str | list[str]] = {"test": settings.test, "val": settings.val, "train": settings.train}
    named: dict[Key, Split] = {}  # what is given for both training and validation is for training
    for split, listed in entries.items():
        for entry in map(key_of, [listed] if isinstance(listed, str) else listed):
            endings = ((*description.folder, *entry[start:]) for start in range(len(entry))[-MOST_LEVELS:])
            if key := next((key for key in endings if tree.get(key) or tree.pictures_under(key)), None):
                named[key] = split
            elif entry and split != "train":
                lost.append("/".join(entry))
    splits: dict[File, Split] = {}
    for key in sorted(named, key=len):
        images = tree.pictures_under(key)
        if text := tree.get(key):
            found = (tree.find_picture(name, [description.folder], text) for name in text.read_names())
            images = list(filter(None, found))
        splits |= dict.fromkeys(images, named[key])
    return splits, lost


def _shapes(file: File, names: dict[int, str]) -> Iterator[Shape]:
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
            raise BadInput(f"{where}: coordinates must be shares of the image, from 0 to 1")
        points = np.reshape(values, (-1, 2))
        if is_box := len(points) == 2:
            points = corners(*(points[0] - points[1] / 2), *(points[0] + points[1] / 2))
        yield Shape(names.get(int(index), str(int(index))), partial(_scaled, points), is_box)


def _scaled(points: np.ndarray, size: Size) -> np.ndarray:
    return polygon(points * size, size)
