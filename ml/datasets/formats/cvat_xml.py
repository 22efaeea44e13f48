"""CVAT's own XML, "for images 1.1" and "for video 1.1"."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from ml.datasets.documents import read_structured
from ml.datasets.frames import AnnotatedImage, Frame, ReadContext
from ml.datasets.naming import split_from_names
from ml.datasets.shapes import Shape, box_corners, decode_rle, polygon_shape
from ml.datasets.tree import File, key_of
from ml.errors import BadInput
from ml.view import Size

MAX_MIB = 512
OUTLINES = ("polygon", "mask", "ellipse")


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of every CVAT XML file in the dataset."""
    for file in context.tree.files:
        if file.suffix == ".xml" and (root := _parse(file)) is not None:
            try:
                annotated_images = list(_read_annotations(context, file, root))
            except KeyError as error:
                raise BadInput(f"{file}: an image or shape lacks its {error} attribute") from None
            except (ValueError, OverflowError) as error:
                raise BadInput(f"{file}: an image or shape has a bad number: {error}") from None
            yield from context.frames_from_shapes(annotated_images, _declared_labels(root), file)


def _declared_labels(root: Element) -> set[str]:
    """Return the labels declared for outlines. Tags are left out: a `bleeding` tag does not locate blood."""
    labels = root.iterfind("meta/*/labels/label")
    names = {label.findtext("name", "") for label in labels if label.findtext("type", "any") in (*OUTLINES, "any")}
    others = [element for element in root.iterfind("image/*") if element.tag not in OUTLINES]
    others += [track for track in root.iterfind("track") if not any(shape.tag in OUTLINES for shape in track)]
    return names - {element.get("label") for element in others}


def _parse(file: File) -> Element | None:
    """Return the root of a CVAT file, or None for other XML, such as Pascal VOC boxes."""
    if file.stem != "annotations" and not file.contains("<annotations", MAX_MIB):
        return None
    try:
        root = ElementTree.fromstring(read_structured(file, MAX_MIB, b"<"))
    except DefusedXmlException:
        raise BadInput(f"{file}: XML entities are not accepted") from None
    except (ParseError, LookupError, ValueError) as error:
        raise BadInput(f"{file}: not valid XML: {error}") from None
    return root if root.tag == "annotations" else None


def _read_annotations(context: ReadContext, file: File, root: Element) -> Iterator[AnnotatedImage]:
    """Yield each annotated image or video frame with its shapes, and record the images that are missing."""
    tasks = {task.findtext("id"): task.findtext("name") for task in root.iterfind("meta//task")}
    images = [
        (image.attrib, [shape for each in image for shape in _parse_shape(each, each.attrib)])
        for image in root.iterfind("image")
    ]
    for attributes, shapes in images or _read_tracks(root):
        name, subset = attributes["name"], attributes.get("subset", "default")
        search_folders = [(*file.folder, "images", *key_of(subset)), (*file.folder, "images"), file.folder]
        if not (image := context.tree.find_image(name, search_folders, file)):
            context.missing_images.add(name)
            continue
        size = (int(attributes["width"]), int(attributes["height"])) if "width" in attributes else None
        task = tasks.get(attributes["task_id"]) if "task_id" in attributes else next(iter(tasks.values()), None)
        # CVAT numbers the frames of every video alike, so only the task identifies the video.
        case = task if name.startswith("frame_") else None
        yield AnnotatedImage(image, file, shapes, size, split_from_names([file.stem, subset]), case, listed_as=name)


def _read_tracks(root: Element) -> Iterator[tuple[dict[str, str], list[Shape]]]:
    """Yield the attributes and shapes of each video frame. CVAT also writes interpolated shapes to its tracks."""
    frames: dict[tuple, list[Shape]] = defaultdict(list)
    for track in root.iterfind("track"):
        origin = tuple((key, track.attrib[key]) for key in ("subset", "task_id") if key in track.attrib)
        for element in track:
            if "frame" in element.attrib and element.get("outside") != "1":
                frames[int(element.attrib["frame"]), origin] += _parse_shape(element, track.attrib)
    for (number, origin), shapes in frames.items():
        yield {"name": f"frame_{number:06d}", **dict(origin)}, shapes


def _parse_shape(element: Element, owner: dict[str, str]) -> list[Shape]:
    """Return an element's shape as a list, which is empty for points, lines and tags."""
    if element.tag not in (*OUTLINES, "box"):
        return []
    label, layer, values = owner["label"], int(element.get("z_order", 0)), element.attrib
    if element.tag == "mask":
        box = [int(values[key]) for key in ("left", "top", "width", "height")]
        return [Shape(label, partial(_decode_mask, np.array(values["rle"].split(","), np.int64), box), layer=layer)]
    if element.tag == "polygon":
        points = np.array([point.split(",") for point in values["points"].strip("; ").split(";")], float)
        return [polygon_shape(label, points.reshape(len(points), 2), layer=layer)]
    if element.tag == "box":
        points = box_corners(*(float(values[key]) for key in ("xtl", "ytl", "xbr", "ybr")))
    else:
        x, y, radius_x, radius_y = (float(values[key]) for key in ("cx", "cy", "rx", "ry"))
        angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
        points = np.stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)], axis=1)
    angle, centre = np.radians(float(element.get("rotation", 0))), points.mean(axis=0)
    points = (points - centre) @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) + centre
    return [polygon_shape(label, points, is_box=element.tag == "box", layer=layer)]


def _decode_mask(counts: np.ndarray, box: list[int], size: Size) -> np.ndarray:
    """Decode CVAT's row-major RLE, which covers only `box`, to a bool mask of the whole image."""
    left, top, width, height = box
    if min(left, top) < 0 or not (0 < width <= size[0] + 1 and 0 < height <= size[1] + 1):
        raise ValueError("it is outside the image")
    whole = np.zeros(size[::-1], bool)
    window = whole[top : top + height, left : left + width]
    window[:] = decode_rle(counts, width * height).reshape(height, width)[: window.shape[0], : window.shape[1]]
    return whole
