"""Finds folders of images, and matches masks to them by name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ml.datasets.frames import ReadContext
from ml.datasets.tree import EXCLUDE_ONE, File, Key, Tree
from ml.errors import BadInput

IMAGE_WORD = r"images?|imgs?|frames?"
MASK_WORD = r"masks?|labels?|annotations?|segmentations?|segs?|ground[ _-]?truths?|gt"
GAP = r"[ ._-]"

IMAGE_FOLDER = re.compile(rf"(.*{GAP})?(?:{IMAGE_WORD})({GAP}.*)?")
MASK_FOLDER = re.compile(rf"(.*{GAP})?(?:{MASK_WORD})({GAP}.*)?")
_ROLE = rf"(?:{IMAGE_WORD}|{MASK_WORD}|raw|class|blood|instrument|jpe?g|png|bmp|tiff?)"
_ROLE_AFFIXES = re.compile(rf"^{_ROLE}(?:{GAP}|(?=\d))|(?:{GAP}{_ROLE}){{1,3}}$")


def find_image_folders(tree: Tree) -> Iterator[tuple[Key, list[Key]]]:
    """Yield each folder such as `train_images`, with its sibling mask folders such as `train_masks`."""
    masks = defaultdict(list)
    for folder in tree.image_folders:
        if match := MASK_FOLDER.fullmatch(folder[-1]):
            masks[folder[:-1], match.groups()].append(folder)
    for folder in tree.image_folders:
        if match := IMAGE_FOLDER.fullmatch(folder[-1]):
            yield folder, masks[folder[:-1], match.groups()]


def match_masks(
    images: Sequence[File], masks: Sequence[File], image_depth: int, mask_depth: int
) -> dict[File, File | None]:
    """Return each image's mask, matched by path below the given depths. Affixes such as `_mask` are ignored."""
    exact, loose = defaultdict(list), defaultdict(list)
    stems = {(*image.folder[image_depth:], image.stem) for image in images}
    for mask in masks:
        key = (*mask.folder[mask_depth:], mask.stem)
        if key in stems:
            exact[key].append(mask)
        else:
            loose[_strip_affixes(key)].append(mask)
    matched: dict[File, File | None] = {}
    owners: dict[File, File] = {}
    for image in images:
        key = (*image.folder[image_depth:], image.stem)
        found = exact.get(key) or loose.get(_strip_affixes(key), [])
        if len(found) > 1:
            raise BadInput(f"{image}: its mask could be {found[0]} or {found[1]}: ", *EXCLUDE_ONE)
        if found and (owner := owners.setdefault(found[0], image)) != image:
            raise BadInput(f"{found[0]}: its image could be {owner} or {image}: ", *EXCLUDE_ONE)
        matched[image] = found[0] if found else None
    return matched


def _strip_affixes(key: Key) -> Key:
    return (*key[:-1], _ROLE_AFFIXES.sub("", key[-1]))


def pair_folders(context: ReadContext, images: Key, masks: Key, ending: str = "") -> dict[File, File | None]:
    """Match a folder of images to a folder of masks, and record masks with no image. Return {} if none match."""
    files = [file for file in context.tree.images_under(masks) if file.stem.endswith(ending)]
    matched = match_masks(context.tree.images_under(images), files, len(images), len(masks))
    if not any(matched.values()):
        return {}
    context.missing_images.update(file.name for file in set(files) - set(matched.values()))
    return matched
