"""`images/` beside `masks/`, or `NAME_mask.png` beside `NAME.jpg`, with nothing to say what the masks show."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import BLACK, Legend, spell, survey, unexplained
from ml.datasets.meanings import classes_among
from ml.datasets.pairing import GAP, image_folders, match_masks, pair_folders
from ml.datasets.tree import File, Key, Tree
from ml.errors import BadInput

MASK_NAME = re.compile(rf"{GAP}(mask|gt|seg|label)$")


def read(intake: Intake) -> Iterator[Frame]:
    tree = intake.tree
    pairs = [
        pair
        for images, mask_folders in image_folders(tree)
        for masks in mask_folders
        for pair in pair_folders(intake, images, masks).items()
    ]
    for folder, matched in side_by_side(tree):
        if not tree.nearest(folder, "_classes.csv"):
            pairs += matched.items()
    if pairs:
        legend = _legend(intake, [mask for _, mask in pairs if mask])
        for image, mask in pairs:
            yield from intake.masked(image, [(mask, legend)])


def side_by_side(tree: Tree) -> Iterator[tuple[Key, dict[File, File | None]]]:
    """The folders that keep each mask beside its image."""
    folders = defaultdict(list)
    for file in tree.pictures:
        folders[file.folder].append(file)
    for folder, files in folders.items():
        masks = [file for file in files if MASK_NAME.search(file.stem)]
        # CholecSeg8k's NAME_mask.png holds only the annotators' brush strokes.
        if masks and not any(file.stem.endswith("_watershed_mask") for file in masks):
            images = [file for file in files if not MASK_NAME.search(file.stem)]
            matched = match_masks(images, masks, len(folder), len(folder))
            if any(matched.values()):
                yield folder, matched


def _legend(intake: Intake, masks: Sequence[File]) -> Legend:
    named = intake.options.mask_class
    legend = Legend({BLACK: "background"}).with_rules(intake.options.labels)
    found = [] if legend.rest else survey(masks, legend)
    source = masks[0].name.rpartition("/")[0] or masks[0]
    if len(found) > 1 or (found and not named and classes_among(legend.targets)):
        raise unexplained(source, found)
    if found or not classes_among(legend.targets):
        if not named:
            raise BadInput(f"{source}: nothing says what the masks show: give --class instrument or --class blood")
        legend = Legend(legend.shades | dict.fromkeys(found, named), legend.indices, legend.rest if found else named)
    intake.meanings.decided |= {spell(shade): target for shade, target in legend.shades.items()}
    return legend
