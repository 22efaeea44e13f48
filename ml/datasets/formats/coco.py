"""COCO JSON with polygons or run lengths, as COCO itself, CVAT, Roboflow and Label Studio lay it out."""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pycocotools import mask as coco_mask
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter

from ml.classes import ClassName
from ml.datasets.documents import Items, load_json, validated
from ml.datasets.frames import Drawing, Frame, Intake
from ml.datasets.naming import split_named
from ml.datasets.sample import IGNORE, Exported
from ml.datasets.shapes import Shape, column_runs, corners, outline
from ml.datasets.tree import File
from ml.errors import BadInput
from ml.view import Size

MOST_MIB = 1024
OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info")
COCO_NAME = re.compile("coco|instances|annotations")
Id = Annotated[int | str, Field(union_mode="left_to_right")]  # so that "7" and 7 are one


class Picture(BaseModel):
    id: Id
    file_name: str
    width: int | None = None
    height: int | None = None
    neg_category_ids: Items[Id] = []  # LVIS's key for the categories that were looked for and are absent


class Category(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Id
    name: str
    supercategory: str | None = None


class Runs(BaseModel):
    size: tuple[int, int]  # height, width
    counts: str | Items[int]


class Annotation(BaseModel):
    image_id: Id
    category_id: Id
    segmentation: Items[Items[FiniteFloat]] | Items[FiniteFloat] | Runs | None = None
    bbox: Items[FiniteFloat] | None = None


class Document(BaseModel):
    images: Items[Picture]
    categories: Items[Category]
    annotations: Items[Annotation]


def read(intake: Intake) -> Iterator[Frame]:
    for file in intake.tree.files:
        if file.suffix == ".json" and not file.stem.startswith(OTHER_TASKS) and (document := _parse(file)):
            # Roboflow adds a category for the project as a whole, which is the parent of the real ones.
            parents = {each.supercategory for each in document.categories if each.supercategory != each.name}
            tags = {each.category_id for each in document.annotations if not each.segmentation and not each.bbox}
            declared = [each.name for each in document.categories if each.name not in parents and each.id not in tags]
            yield from intake.drawn(list(_drawings(intake, file, document)), declared, file)


def _parse(file: File) -> Document | None:
    """None for other JSON."""
    if not COCO_NAME.search(file.stem) and not file.mentions('"file_name"', MOST_MIB):
        return None
    # Datumaro gives that name to a file of tags, and makesense.ai to one of outlines.
    if file.stem.startswith("labels_") and not file.mentions('"segmentation"', MOST_MIB):
        return None
    content = load_json(file, MOST_MIB)
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        return None
    return validated(TypeAdapter(Document), content, file)


def _drawings(intake: Intake, file: File, document: Document) -> Iterator[Drawing]:
    names = {category.id: category.name for category in document.categories}
    shapes: dict[Id, list[Shape]] = {picture.id: [] for picture in document.images}
    pictures = {(picture.id, picture.file_name): picture for picture in document.images}  # a repeat counts once
    if len(shapes) < len(pictures) or len(names) < len({(c.id, c.name) for c in document.categories}):
        raise BadInput(f"{file}: two images or two categories have the same id")
    for place, annotation in enumerate(document.annotations):
        if annotation.image_id not in shapes or annotation.category_id not in names:
            raise BadInput(f"{file}: annotations.{place} refers to an image or category that the file does not list")
        try:
            shapes[annotation.image_id] += _shapes(annotation, names[annotation.category_id])
        except ValueError:
            raise BadInput(f"{file}: annotations.{place} has the wrong number of coordinates") from None
    root = file.folder[:-1] if file.folder[-1:] == ("annotations",) else file.folder
    subset = file.stem.removeprefix("instances_")
    homes = [(*root, "images", subset), (*root, subset), (*root, "images"), root]
    for picture in pictures.values():
        if image := intake.tree.find_picture(picture.file_name, homes, file):
            size = (picture.width, picture.height) if picture.width and picture.height else None
            absent = [names.get(category, "") for category in picture.neg_category_ids]
            split = split_named([file.stem])
            yield Drawing(image, file, shapes[picture.id], size, split, absent=absent, listed_as=picture.file_name)
        else:
            intake.missing_images.add(picture.file_name)


def _shapes(annotation: Annotation, label: str) -> list[Shape]:
    parts: Any = annotation.segmentation
    if isinstance(parts, Runs):
        return [Shape(label, partial(_filled, parts))]
    if parts and not isinstance(parts[0], list):
        parts = [parts]
    if parts and any(parts):
        return [outline(label, np.reshape(part, (-1, 2))) for part in parts if part]
    if not annotation.bbox:
        return []
    left, top, width, height = annotation.bbox
    return [outline(label, corners(left, top, left + width, top + height), is_box=True)]


def _filled(runs: Runs, size: Size) -> np.ndarray:
    if runs.size != size[::-1]:
        raise ValueError("its mask is {1}×{0}, but the image is {2}×{3}".format(*runs.size, *size))
    return column_runs(runs.counts, size)


def write(frames: Iterable[Exported], classes: tuple[ClassName, ...], folder: Path) -> None:
    """One annotation for each class in a frame, as run lengths, which lose no pixel."""
    ids = {name: number for number, name in enumerate((*classes, "ignore"), 1)}
    documents: dict[str, dict[str, list]] = defaultdict(lambda: {"images": [], "annotations": []})
    used: set[str] = set(classes)
    for number, frame in enumerate(frames, 1):
        name = f"{frame.name}{frame.image.suffix}"
        image = folder / "images" / frame.subset / name
        image.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(frame.image, image)
        regions = [frame.labels[label] == 1 for label in classes]
        regions.append(np.any([plane == IGNORE for plane in frame.labels.values()], axis=0))
        height, width = regions[0].shape
        document = documents[frame.subset]
        absent = [ids[label] for label, region in zip(classes, regions, strict=False) if not region.any()]
        picture = Picture(id=number, file_name=name, width=width, height=height, neg_category_ids=[*absent])
        document["images"].append(picture.model_dump())
        for (label, category), region in zip(ids.items(), regions, strict=True):
            if region.any():
                keys = {"id": (number - 1) * len(ids) + category, "image_id": number, "category_id": category}
                document["annotations"].append(keys | _encoded(region) | {"iscrowd": int(label == "ignore")})
                used.add(label)
    categories = [{"id": number, "name": name, "supercategory": ""} for name, number in ids.items() if name in used]
    (folder / "annotations").mkdir()
    for subset, document in documents.items():
        text = json.dumps({"info": {}, "licenses": [], "categories": categories, **document})
        (folder / "annotations" / f"instances_{subset}.json").write_text(text, "utf-8")


def _encoded(region: np.ndarray) -> dict[str, Any]:
    runs = coco_mask.encode(np.asfortranarray(region, np.uint8))
    return {
        "segmentation": {"size": runs["size"], "counts": runs["counts"].decode()},
        "area": int(coco_mask.area(runs)),
        "bbox": coco_mask.toBbox(runs).tolist(),
    }
