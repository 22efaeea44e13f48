"""CVAT's "Segmentation mask 1.1", which is Pascal VOC's layout with a `labelmap.txt`."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from ml.classes import ClassName
from ml.datasets.frames import Frame, ReadContext
from ml.datasets.label_mapping import normalise_label
from ml.datasets.masks import BLACK, Colour, Legend, undrawn_classes
from ml.datasets.naming import split_from_names
from ml.datasets.options import Target
from ml.datasets.pairing import pair_folders
from ml.datasets.sample import IGNORE, ExportFrame, Split
from ml.datasets.tree import MAX_TEXT_MIB, File, Key, Tree, key_of
from ml.errors import BadInput, Option

LINE = re.compile(r"([^:]+):\s*(?:(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*)?(:.*)?")
CHECKED = "# Every frame was checked for every label."  # marks Trocar's own exports; CVAT skips comments
COLOURS: dict[Target, Colour] = {  # each covers those before it
    "background": BLACK,
    "ignore": (224, 224, 192),
    "blood": (250, 50, 83),
    "instrument": (51, 221, 255),
}


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of CVAT or Pascal VOC mask exports."""
    tree = context.tree
    for masks in (folder for folder in tree.image_folders if folder[-1] == "segmentationclass"):
        root = masks[:-1]
        images = next((key for name in ("jpegimages", "images") if tree.images_under(key := (*root, name))), ())
        if not images or not (pairs := pair_folders(context, images, masks)):
            context.missing_images.update(file.name for file in tree.images_under(masks))
            continue
        legend, splits = _build_legend(context, root), _read_splits(tree, root)
        labelmap = tree.get((*root, "labelmap.txt"))
        is_unconfirmed = labelmap and not labelmap.contains(CHECKED, MAX_TEXT_MIB)
        undrawn = undrawn_classes(list(filter(None, pairs.values())), legend) if is_unconfirmed else set()
        for image, mask in pairs.items():
            split = splits.get((*image.folder[len(images) :], image.stem)) or splits.get(image.key[len(images) :])
            yield from context.frames_from_masks(image, [(mask, legend)], split, undrawn=undrawn)


def _build_legend(context: ReadContext, root: Key) -> Legend:
    """Return the legend from labelmap.txt and the user's label rules."""
    colours: dict[Colour, Target] = {BLACK: "background"}
    indices: dict[int, Target] = {}
    if file := context.tree.get((*root, "labelmap.txt")):
        names = _read_labelmap(file)
        targets = context.mapper.resolve(names.values(), file)
        indices = dict(enumerate(targets[name] for name in names.values()))  # for masks with one channel
        colours |= {colour: targets[name] for colour, name in names.items()}
    elif not context.options.labels:
        raise BadInput(
            "SegmentationClass has no labelmap.txt beside it: add it, or give ", Option("label", "'#rrggbb=MEANING'")
        )
    return Legend(colours, indices | {255: "ignore"}).with_rules(context.options.labels)


def _read_labelmap(file: File) -> dict[Colour, str]:
    """Parse labelmap.txt into label names by colour, in index order with the background first."""
    colours: dict[str, Colour | None] = {"background": None}
    for number, line in file.read_lines():
        if not (match := LINE.fullmatch(line)):
            raise BadInput(f"{file}, line {number}: expected a label and its colour, such as blood:250,50,83::")
        name = "background" if normalise_label(match[1]) == "background" else match[1].strip()
        if colours.get(name):
            raise BadInput(f"{file}, line {number}: {name} is listed twice")
        colours[name] = (int(match[2]), int(match[3]), int(match[4])) if match[2] else None
    if len(colours) == 1:
        raise BadInput(f"{file}: lists no labels")
    names: dict[Colour, str] = {}
    for index, (name, colour) in enumerate(colours.items()):
        first = names.setdefault(colour or _voc_colour(index), name)
        if first != name:
            raise BadInput(f"{file}: {name} has the colour of {first}, so the masks cannot tell them apart")
    return names


def _voc_colour(number: int) -> Colour:
    """Return Pascal VOC's colour for a class number, whose bits go to red, green and blue in turn, highest first."""
    red, green, blue = (
        sum((number >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(8)) for channel in range(3)
    )
    return red, green, blue


def _read_splits(tree: Tree, root: Key) -> dict[Key, Split]:
    """Return each image's split from the lists in ImageSets/Segmentation."""
    folder = (*root, "imagesets", "segmentation")
    lists = ((file, split_from_names([file.stem])) for file in tree.files_in(folder))
    return {key_of(name): split for file, split in lists if split for name in file.read_names()}


def write(frames: Iterable[ExportFrame], classes: tuple[ClassName, ...], folder: Path) -> None:
    """Write frames as CVAT segmentation masks, with a label map and a list for each split."""
    colours = {name: colour for name, colour in COLOURS.items() if name in (*classes, "background", "ignore")}
    lists, ignores = defaultdict(list), False
    for frame in frames:
        ignored = np.any([plane == IGNORE for plane in frame.labels.values()], axis=0)
        ignores |= ignored.any()
        indices = ignored.astype(np.uint8)
        for index, name in enumerate(colours):
            if name in classes:
                indices[frame.labels[name] == 1] = index
        image = folder / "JPEGImages" / f"{frame.name}{frame.image.suffix}"
        mask = folder / "SegmentationClass" / f"{frame.name}.png"
        for path in (image, mask):
            path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(frame.image, image)
        Image.fromarray(np.array(list(colours.values()), np.uint8)[indices]).save(mask)
        lists[frame.subset].append(frame.name)
    if not ignores:  # CVAT asks for every listed label to exist in the task
        del colours["ignore"]
    labelmap = ["# label:color_rgb:parts:actions", CHECKED]
    labelmap += [f"{name}:{red},{green},{blue}::" for name, (red, green, blue) in colours.items()]
    texts = {"labelmap.txt": labelmap} | {f"ImageSets/Segmentation/{name}.txt": lines for name, lines in lists.items()}
    (folder / "ImageSets" / "Segmentation").mkdir(parents=True)
    for path_name, lines in texts.items():
        (folder / path_name).write_text("\n".join(lines) + "\n", "utf-8", newline="\n")
