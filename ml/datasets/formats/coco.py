"""COCO JSON with polygons or RLE, in the folder layouts of COCO, CVAT, Roboflow and Label Studio."""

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
from ml.datasets.documents import FailFastList, load_json, validate_content
from ml.datasets.frames import AnnotatedImage, Frame, ReadContext
from ml.datasets.naming import split_from_names
from ml.datasets.sample import IGNORE, ExportFrame
from ml.datasets.shapes import Shape, box_corners, decode_coco_rle, polygon_shape
from ml.datasets.tree import File
from ml.errors import BadInput
from ml.view import Size

MAX_MIB = 1024
OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info")
COCO_NAME = re.compile("coco|instances|annotations")
Id = Annotated[int | str, Field(union_mode="left_to_right")]  # so that "7" equals 7


class ImageEntry(BaseModel):
    id: Id
    file_name: str
    width: int | None = None
    height: int | None = None
    neg_category_ids: FailFastList[Id] = []  # LVIS's key for the categories that were looked for and are absent


class Category(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Id
    name: str
    supercategory: str | None = None


class Rle(BaseModel):
    size: tuple[int, int]  # height, width
    counts: str | FailFastList[int]


class Annotation(BaseModel):
    image_id: Id
    category_id: Id
    segmentation: FailFastList[FailFastList[FiniteFloat]] | FailFastList[FiniteFloat] | Rle | None = None
    bbox: FailFastList[FiniteFloat] | None = None


class Document(BaseModel):
    images: FailFastList[ImageEntry]
    categories: FailFastList[Category]
    annotations: FailFastList[Annotation]


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of every COCO file in the dataset."""
    for file in context.tree.files:
        if file.suffix == ".json" and not file.stem.startswith(OTHER_TASKS) and (document := _parse(file)):
            # Roboflow adds a category for the project as a whole, which is the parent of the real ones.
            parents = {each.supercategory for each in document.categories if each.supercategory != each.name}
            tags = {each.category_id for each in document.annotations if not each.segmentation and not each.bbox}
            declared = [each.name for each in document.categories if each.name not in parents and each.id not in tags]
            yield from context.frames_from_shapes(list(_read_annotations(context, file, document)), declared, file)


def _parse(file: File) -> Document | None:
    """Return a file's COCO document, or None if it is some other JSON."""
    if not COCO_NAME.search(file.stem) and not file.contains('"file_name"', MAX_MIB):
        return None
    # Datumaro uses this name for tags, and makesense.ai for polygons.
    if file.stem.startswith("labels_") and not file.contains('"segmentation"', MAX_MIB):
        return None
    content = load_json(file, MAX_MIB)
    if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
        return None
    return validate_content(TypeAdapter(Document), content, file)


def _read_annotations(context: ReadContext, file: File, document: Document) -> Iterator[AnnotatedImage]:
    """Yield each listed image with its shapes, and record the images that are missing."""
    names = {category.id: category.name for category in document.categories}
    shapes: dict[Id, list[Shape]] = {entry.id: [] for entry in document.images}
    entries = {(entry.id, entry.file_name): entry for entry in document.images}  # a repeat counts once
    if len(shapes) < len(entries) or len(names) < len({(c.id, c.name) for c in document.categories}):
        raise BadInput(f"{file}: two images or two categories have the same id")
    for position, annotation in enumerate(document.annotations):
        if annotation.image_id not in shapes or annotation.category_id not in names:
            raise BadInput(f"{file}: annotations.{position} refers to an image or category that the file does not list")
        try:
            shapes[annotation.image_id] += _parse_shapes(annotation, names[annotation.category_id])
        except ValueError:
            raise BadInput(f"{file}: annotations.{position} has the wrong number of coordinates") from None
    root = file.folder[:-1] if file.folder[-1:] == ("annotations",) else file.folder
    subset = file.stem.removeprefix("instances_")
    search_folders = [(*root, "images", subset), (*root, subset), (*root, "images"), root]
    for entry in entries.values():
        if image := context.tree.find_image(entry.file_name, search_folders, file):
            size = (entry.width, entry.height) if entry.width and entry.height else None
            absent = [names.get(category, "") for category in entry.neg_category_ids]
            split = split_from_names([file.stem])
            yield AnnotatedImage(image, file, shapes[entry.id], size, split, absent=absent, listed_as=entry.file_name)
        else:
            context.missing_images.add(entry.file_name)


def _parse_shapes(annotation: Annotation, label: str) -> list[Shape]:
    """Return an annotation's RLE mask or polygons, or its box if it has neither."""
    parts: Any = annotation.segmentation
    if isinstance(parts, Rle):
        return [Shape(label, partial(_decode_mask, parts))]
    if parts and not isinstance(parts[0], list):
        parts = [parts]
    if parts and any(parts):
        return [polygon_shape(label, np.reshape(part, (-1, 2))) for part in parts if part]
    if not annotation.bbox:
        return []
    left, top, width, height = annotation.bbox
    return [polygon_shape(label, box_corners(left, top, left + width, top + height), is_box=True)]


def _decode_mask(rle: Rle, size: Size) -> np.ndarray:
    if rle.size != size[::-1]:
        raise ValueError("its mask is {1}×{0}, but the image is {2}×{3}".format(*rle.size, *size))
    return decode_coco_rle(rle.counts, size)


def write(frames: Iterable[ExportFrame], classes: tuple[ClassName, ...], folder: Path) -> None:
    """Write frames as COCO, with one lossless RLE annotation for each class in a frame."""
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
        entry = ImageEntry(id=number, file_name=name, width=width, height=height, neg_category_ids=[*absent])
        document["images"].append(entry.model_dump())
        for (label, category), region in zip(ids.items(), regions, strict=True):
            if region.any():
                keys = {"id": (number - 1) * len(ids) + category, "image_id": number, "category_id": category}
                document["annotations"].append(keys | _encode_mask(region) | {"iscrowd": int(label == "ignore")})
                used.add(label)
    categories = [{"id": number, "name": name, "supercategory": ""} for name, number in ids.items() if name in used]
    (folder / "annotations").mkdir()
    for subset, document in documents.items():
        text = json.dumps({"info": {}, "licenses": [], "categories": categories, **document})
        (folder / "annotations" / f"instances_{subset}.json").write_text(text, "utf-8")


def _encode_mask(region: np.ndarray) -> dict[str, Any]:
    """Return the COCO fields `segmentation`, `area` and `bbox` for a bool mask."""
    rle = coco_mask.encode(np.asfortranarray(region, np.uint8))
    return {
        "segmentation": {"size": rle["size"], "counts": rle["counts"].decode()},
        "area": int(coco_mask.area(rle)),
        "bbox": coco_mask.toBbox(rle).tolist(),
    }
