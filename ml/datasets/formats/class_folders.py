"""`images/` beside a folder of masks for each label: `blood/`, `blood_masks/` or `masks/blood/`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ml.datasets.frames import Frame, ReadContext
from ml.datasets.masks import BLACK, WHITES, Legend, colour_rules, grey, sample_unknown_colours, unknown_colours_error
from ml.datasets.options import Target
from ml.datasets.pairing import GAP, MASK_WORD, find_image_folders, pair_folders
from ml.datasets.tree import File, Key

MASK_AFFIX = re.compile(rf"^({MASK_WORD}){GAP}|{GAP}({MASK_WORD})$", re.IGNORECASE)


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of datasets that have one mask folder for each label."""
    tree = context.tree
    found = dict(find_image_folders(tree))
    siblings = Counter(images[:-1] for images in found)
    for images, mask_folders in found.items():
        # Next to both `train_images` and `val_images`, a mask folder could belong to either.
        owns_its_level = siblings[images[:-1]] == 1 or images[-1] == "images"
        beside = [folder for folder in tree.subfolders(images[:-1]) if owns_its_level and folder not in mask_folders]
        nested = [folder for masks in mask_folders for folder in tree.subfolders(masks)]
        names = {folder: _folder_label(context, folder) for folder in beside + nested if folder not in found}
        if not any(map(context.mapper.target_of, names.values())):
            continue
        paired = {folder: pairs for folder in names if (pairs := pair_folders(context, images, folder))}
        targets = context.mapper.resolve((names[folder] for folder in paired), f"the folders beside {'/'.join(images)}")
        layers = [
            (pairs, _build_legend(context, list(filter(None, pairs.values())), targets[names[folder]]))
            for folder, pairs in paired.items()
            if targets[names[folder]] != "background"
        ]
        for image in tree.images_under(images):
            yield from context.frames_from_masks(image, [(pairs[image], legend) for pairs, legend in layers])


def _folder_label(context: ReadContext, folder: Key) -> str:
    """Return the label that a folder's name stands for, such as `blood` for `blood_masks`."""
    name = context.tree.original_name(folder)
    bare = MASK_AFFIX.sub("", name)
    return bare if not context.mapper.target_of(name) and context.mapper.target_of(bare) else name


def _build_legend(context: ReadContext, masks: Sequence[File], target: Target) -> Legend:
    """Return a legend that maps all non-black values to `target`. Raise BadInput if white is one of several."""
    rules = {
        label: meaning if meaning in ("background", "ignore") else target
        for label, meaning in context.options.labels.items()
        if colour_rules({label: meaning})
    }
    ruled = Legend({BLACK: "background"}).with_rules(rules)
    found = sample_unknown_colours(masks, ruled)
    if WHITES.intersection(found) and len(found) > 1:
        raise unknown_colours_error(masks[0].name.rpartition("/")[0], found)
    if any(colour == grey(colour[0]) and colour < grey(128) for colour in found):  # instances, numbered from 1
        found += map(grey, range(1, 255))
    colours = dict.fromkeys(found, target) | ruled.colours
    # Masks that are all empty still say that their class is absent.
    return Legend(colours, ruled.indices, rest=None if target in colours.values() else target)
