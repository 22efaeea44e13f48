"""Masks without class names: `images/` beside `masks/`, or `NAME_mask.png` beside `NAME.jpg`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ml.datasets.frames import Frame, ReadContext
from ml.datasets.label_mapping import CLASS_OPTIONS, classes_among
from ml.datasets.masks import BLACK, Legend, format_colour, sample_unknown_colours, unknown_colours_error
from ml.datasets.pairing import GAP, find_image_folders, match_masks, pair_folders
from ml.datasets.tree import File, Key, Tree
from ml.errors import BadInput

MASK_NAME = re.compile(rf"{GAP}(mask|gt|seg|label)$")


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames whose masks have no class names. The user's options name the classes."""
    tree = context.tree
    pairs: list[tuple[File, File | None]] = []
    for images, mask_folders in find_image_folders(tree):
        for masks in mask_folders:
            pairs += pair_folders(context, images, masks).items()
    for folder, matched in find_adjacent_masks(tree):
        if not tree.nearest(folder, "_classes.csv"):
            pairs += matched.items()
    if pairs:
        legend = _build_legend(context, [mask for _, mask in pairs if mask])
        for image, mask in pairs:
            yield from context.frames_from_masks(image, [(mask, legend)])


def find_adjacent_masks(tree: Tree) -> Iterator[tuple[Key, dict[File, File | None]]]:
    """Yield each folder that holds both images and their masks, with the matched pairs."""
    folders = defaultdict(list)
    for file in tree.images:
        folders[file.folder].append(file)
    for folder, files in folders.items():
        masks = [file for file in files if MASK_NAME.search(file.stem)]
        # CholecSeg8k's NAME_mask.png holds only the annotators' brush strokes.
        if masks and not any(file.stem.endswith("_watershed_mask") for file in masks):
            images = [file for file in files if not MASK_NAME.search(file.stem)]
            matched = match_masks(images, masks, len(folder), len(folder))
            if any(matched.values()):
                yield folder, matched


def _build_legend(context: ReadContext, masks: Sequence[File]) -> Legend:
    """Return the legend from the user's class and label options. Raise BadInput if a value is unexplained."""
    named = context.options.mask_class
    legend = Legend({BLACK: "background"}).with_rules(context.options.labels)
    found = [] if legend.rest else sample_unknown_colours(masks, legend)
    source = masks[0].name.rpartition("/")[0] or masks[0]
    if len(found) > 1 or (found and not named and classes_among(legend.targets)):
        raise unknown_colours_error(source, found)
    if found or not classes_among(legend.targets):
        if not named:
            raise BadInput(f"{source}: nothing says what the masks show: give ", *CLASS_OPTIONS)
        legend = Legend(legend.colours | dict.fromkeys(found, named), legend.indices, legend.rest if found else named)
    context.mapper.resolved |= {format_colour(colour): target for colour, target in legend.colours.items()}
    return legend
