"""`images/` beside a folder of masks for each label: `blood/`, `blood_masks/` or `masks/blood/`."""

import re
from collections.abc import Iterator, Sequence

from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import BLACK, WHITE, Legend, grey, shade_rules, survey, unexplained
from ml.datasets.options import Target
from ml.datasets.pairing import GAP, IMAGE_FOLDER, MASK_WORD, image_folders, pair_folders
from ml.datasets.tree import File, Key

MASK_AFFIX = re.compile(rf"^({MASK_WORD}){GAP}|{GAP}({MASK_WORD})$", re.IGNORECASE)


def read(intake: Intake) -> Iterator[Frame]:
    tree = intake.tree
    for images, mask_folders in image_folders(tree):
        beside = [folder for folder in tree.subfolders(images[:-1]) if folder not in mask_folders]
        nested = [folder for masks in mask_folders for folder in tree.subfolders(masks)]
        names = {folder: _label(intake, folder) for folder in beside + nested if not IMAGE_FOLDER.fullmatch(folder[-1])}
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
    return MASK_AFFIX.sub("", intake.tree.pictures_under(folder)[0].folder_name(len(folder) - 1))


def _legend(intake: Intake, masks: Sequence[File], target: Target) -> Legend:
    """Whatever a folder's masks mark is its label. Only 255 beside another value leaves doubt."""
    rules = {
        label: meaning if meaning in ("background", "ignore") else target
        for label, meaning in intake.options.labels.items()
        if shade_rules({label: meaning})
    }
    ruled = Legend({BLACK: "background"}).with_rules(rules)
    found = survey(masks, ruled)
    if WHITE in found and len(found) > 1:
        raise unexplained(masks[0].name.rpartition("/")[0], found)
    if any(shade == grey(shade[0]) and shade < grey(128) for shade in found):  # instances, numbered from 1
        found += map(grey, range(1, 255))
    shades = dict.fromkeys(found, target) | ruled.shades
    # Masks that are all empty still label their class.
    return Legend(shades, ruled.indices, rest=None if target in shades.values() else target)
