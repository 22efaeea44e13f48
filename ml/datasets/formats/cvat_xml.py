"""CVAT's own XML, "for images 1.1" and "for video 1.1"."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from ml.datasets.documents import read_structured
from ml.datasets.frames import Drawing, Frame, Intake
from ml.datasets.naming import split_named
from ml.datasets.shapes import Shape, corners, outline, runs
from ml.datasets.tree import File, key_of
from ml.errors import BadInput
from ml.view import Size

MOST_MIB = 512
OUTLINES = ("polygon", "mask", "ellipse")


def read(intake: Intake) -> Iterator[Frame]:
    for file in intake.tree.files:
        if file.suffix == ".xml" and (root := _parse(file)) is not None:
            try:
                drawings = list(_drawings(intake, file, root))
            except KeyError as error:
                raise BadInput(f"{file}: an image or shape lacks its {error} attribute") from None
            except (ValueError, OverflowError) as error:
                raise BadInput(f"{file}: an image or shape has a bad number: {error}") from None
            yield from intake.drawn(drawings, _declared(root), file)


def _declared(root: Element) -> set[str]:
    """The labels that are there to be outlined: a tag called `bleeding` says nothing of where blood is."""
    labels = root.iterfind("meta/*/labels/label")
    names = {label.findtext("name", "") for label in labels if label.findtext("type", "any") in (*OUTLINES, "any")}
    others = [element for element in root.iterfind("image/*") if element.tag not in OUTLINES]
    others += [track for track in root.iterfind("track") if not any(shape.tag in OUTLINES for shape in track)]
    return names - {element.get("label") for element in others}


def _parse(file: File) -> Element | None:
    """None for other XML, such as Pascal VOC's boxes."""
    if file.stem != "annotations" and not file.mentions("<annotations", MOST_MIB):
        return None
    try:
        root = ElementTree.fromstring(read_structured(file, MOST_MIB, b"<"))
    except DefusedXmlException:
        raise BadInput(f"{file}: XML entities are not accepted") from None
    except (ParseError, LookupError, ValueError) as error:
        raise BadInput(f"{file}: not valid XML: {error}") from None
    return root if root.tag == "annotations" else None


def _drawings(intake: Intake, file: File, root: Element) -> Iterator[Drawing]:
    tasks = {task.findtext("id"): task.findtext("name") for task in root.iterfind("meta//task")}
    for about, shapes in _images(root) if root.find("image") is not None else _tracked_frames(root):
        name, subset = about["name"], about.get("subset", "default")
        homes = [(*file.folder, "images", *key_of(subset)), (*file.folder, "images"), file.folder]
        if not (image := intake.tree.find_picture(name, homes, file)):
            intake.missing_images.add(name)
            continue
        size = (int(about["width"]), int(about["height"])) if "width" in about else None
        task = tasks.get(about["task_id"]) if "task_id" in about else next(iter(tasks.values()), None)
        # CVAT names a video's frames itself, so only the task tells one video from another.
        case = task if name.startswith("frame_") else None
        yield Drawing(image, file, shapes, size, split_named([file.stem, subset]), case, listed_as=name)


def _images(root: Element) -> Iterator[tuple[dict[str, str], list[Shape]]]:
    for image in root.iterfind("image"):
        yield image.attrib, [shape for element in image for shape in _shape(element, element.attrib)]


def _tracked_frames(root: Element) -> Iterator[tuple[dict[str, str], list[Shape]]]:
    """CVAT writes a track's shape on every frame, the interpolated ones too."""
    frames: dict[tuple, list[Shape]] = defaultdict(list)
    for track in root.iterfind("track"):
        place = tuple((key, track.attrib[key]) for key in ("subset", "task_id") if key in track.attrib)
        for element in track:
            if "frame" in element.attrib and element.get("outside") != "1":
                frames[int(element.attrib["frame"]), place] += _shape(element, track.attrib)
    for (number, place), shapes in frames.items():
        yield {"name": f"frame_{number:06d}", **dict(place)}, shapes


def _shape(element: Element, owner: dict[str, str]) -> list[Shape]:
    """Nothing for points, lines and tags, which have no area."""
    if element.tag not in (*OUTLINES, "box"):
        return []
    label, layer, values = owner["label"], int(element.get("z_order", 0)), element.attrib
    if element.tag == "mask":
        box = [int(values[key]) for key in ("left", "top", "width", "height")]
        return [Shape(label, partial(_mask, np.array(values["rle"].split(","), np.int64), box), layer=layer)]
    if element.tag == "polygon":
        points = np.array([point.split(",") for point in values["points"].strip("; ").split(";")], float)
        return [outline(label, points.reshape(len(points), 2), layer=layer)]
    if element.tag == "box":
        points = corners(*(float(values[key]) for key in ("xtl", "ytl", "xbr", "ybr")))
    else:
        x, y, across, down = (float(values[key]) for key in ("cx", "cy", "rx", "ry"))
        angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
        points = np.stack([x + across * np.cos(angles), y + down * np.sin(angles)], axis=1)
    turn, centre = np.radians(float(element.get("rotation", 0))), points.mean(axis=0)
    points = (points - centre) @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) + centre
    return [outline(label, points, is_box=element.tag == "box", layer=layer)]


def _mask(counts: np.ndarray, box: list[int], size: Size) -> np.ndarray:
    """The runs go along the rows of the mask's own box."""
    left, top, width, height = box
    if min(left, top) < 0 or not (0 < width <= size[0] + 1 and 0 < height <= size[1] + 1):
        raise ValueError("it lies outside the image")
    whole = np.zeros(size[::-1], bool)
    window = whole[top : top + height, left : left + width]
    window[:] = runs(counts, width * height).reshape(height, width)[: window.shape[0], : window.shape[1]]
    return whole
