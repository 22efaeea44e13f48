"""`images/` beside a folder of masks for each label: `blood/`, `blood_masks/` or `masks/blood/`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import BLACK, WHITES, Legend, grey, shade_rules, survey, unexplained
from ml.datasets.options import Target
from ml.datasets.pairing import GAP, MASK_WORD, image_folders, pair_folders
from ml.datasets.tree import File, Key

MASK_AFFIX = re.compile(rf"^({MASK_WORD}){GAP}|{GAP}({MASK_WORD})$", re.IGNORECASE)


def read(intake: Intake) -> Iterator[Frame]:
    tree = intake.tree
    found = dict(image_folders(tree))
    siblings = Counter(images[:-1] for images in found)
    for images, mask_folders in found.items():
        # Beside both `train_images` and `val_images`, nothing says whose masks a folder holds.
        owns_its_level = siblings[images[:-1]] == 1 or images[-1] == "images"
        beside = (
            [folder for folder in tree.subfolders(images[:-1]) if folder not in mask_folders] if owns_its_level else []
        )
        nested = [folder for masks in mask_folders for folder in tree.subfolders(masks)]
        names = {folder: _label(intake, folder) for folder in beside + nested if folder not in found}
        if not any(map(intake.meanings.of, names.values())):
            continue
        paired = {folder: pairs for folder in names if (pairs := pair_folders(intake, images, folder))}
        targets = intake.meanings.resolve(
            (names[folder] for folder in paired), f"the folders beside {'/'.join(images)}"
        )
        layers = [
            (pairs, _legend(intake, list(filter(None, pairs.values())), targets[names[folder]]))
            for folder, pairs in paired.items()
            if targets[names[folder]] != "background"
        ]
        for image in tree.pictures_under(images):
            yield from intake.masked(image, [(pairs[image], legend) for pairs, legend in layers])


def _label(intake: Intake, folder: Key) -> str:
    name = intake.tree.spelling(folder)
    bare = MASK_AFFIX.sub("", name)
    return bare if not intake.meanings.of(name) and intake.meanings.of(bare) else name


def _legend(intake: Intake, masks: Sequence[File], target: Target) -> Legend:
    """Whatever a folder's masks mark is its label. Only white beside another value leaves doubt."""
    rules = {
        label: meaning if meaning in ("background", "ignore") else target
        for label, meaning in intake.options.labels.items()
        if shade_rules({label: meaning})
    }
    ruled = Legend({BLACK: "background"}).with_rules(rules)
    found = survey(masks, ruled)
    if WHITES.intersection(found) and len(found) > 1:
        raise unexplained(masks[0].name.rpartition("/")[0], found)
    if any(shade == grey(shade[0]) and shade < grey(128) for shade in found):  # instances, numbered from 1
        found += map(grey, range(1, 255))
    shades = dict.fromkeys(found, target) | ruled.shades
    # Masks that are all empty still label their class.
    return Legend(shades, ruled.indices, rest=None if target in shades.values() else target)
