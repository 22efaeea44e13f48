"""Reads mask pictures, however their values were stored."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from ml.classes import ClassName
from ml.datasets.bit_depth import read_deep_pixels, to_8_bits
from ml.datasets.images import apply_orientation, opened, pending_orientation
from ml.datasets.meanings import CHOICES, REST, classes_among, listing
from ml.datasets.options import Target
from ml.datasets.tree import File
from ml.errors import BadInput
from ml.view import Size

Shade = tuple[int, int, int]
"""A colour. The plain value n is the grey (n, n, n)."""

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
WHITES = {(2**bits - 1,) * 3 for bits in (8, 10, 12, 14, 16)}
JPEG_DRIFT = 32  # how far compression moves a shade, away from edges
ONCE_A_JPEG = (1, 2, 3, 252, 253, 254)  # the noise that a mask keeps when it is saved again as PNG
MOST_SHADES = 64
SURVEYED = 16


def grey(value: int) -> Shade:
    return value, value, value


def spell(shade: Shade) -> str:
    return str(shade[0]) if shade == grey(shade[0]) else "#{:02x}{:02x}{:02x}".format(*shade)


def shade_rules(labels: Mapping[str, Target]) -> dict[Shade, Target]:
    """Those of the user's rules that name a value or a colour."""
    rules: dict[Shade, Target] = {}
    for label, target in labels.items():
        if re.fullmatch(r"[0-9]{1,5}", label):
            rules[grey(int(label))] = target
        elif re.fullmatch(r"#[0-9a-fA-F]{6}", label):
            red, green, blue = bytes.fromhex(label[1:])
            rules[red, green, blue] = target
    return rules


@dataclass(frozen=True)
class Mask:
    file: File
    index: np.ndarray  # for each pixel, its row in `shades`
    shades: np.ndarray  # rows of red, green and blue
    used: np.ndarray  # the rows that occur
    numbered: bool  # its rows are the numbers in the file: palette indices, or grey values
    lossy: bool

    def shade(self, row: int) -> Shade:
        red, green, blue = self.shades[row].tolist()
        return red, green, blue


def read_mask(file: File) -> Mask:
    with opened(file.path, file.name) as picture:
        lossy, orientation = picture.format == "JPEG", pending_orientation(picture)
        index, shades = _palette(picture) if picture.mode == "P" else _indexed(_values(picture))
    index = apply_orientation(index, orientation)
    used = np.arange(len(shades))
    if index.dtype == np.uint8:
        used = np.flatnonzero(Image.fromarray(index).histogram())
    if lossy and 0 < shades[used].max() < JPEG_DRIFT:
        raise BadInput(f"{file}: its values are too small to survive JPEG: save the masks as PNG")
    lossy = lossy or bool(np.isin(ONCE_A_JPEG, shades[used]).all())
    return Mask(file, index, shades, used, index.dtype == np.uint8 and not lossy, lossy)


def _palette(picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    index = np.asarray(picture)
    picture.apply_transparency()
    stored = np.reshape(picture.getpalette("RGBA") or [], (-1, 4))
    shades = np.zeros((256, 3), int)
    shades[: len(stored)] = stored[:, :3] * (stored[:, 3:] > 0)
    return (index, shades) if shades.any() else _indexed(index)  # a blank palette leaves only the indices


def _values(picture: Image.Image) -> np.ndarray:
    """Grey or RGB pixels, with 0 where the picture is clear."""
    if picture.mode == "L":
        return np.asarray(picture)
    pixels = read_deep_pixels(picture)
    if pixels is None:
        pixels = np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] == 4:
        painted = pixels[..., 3] > pixels[..., 3].max() // 2
        pixels = pixels[..., :3] * painted[..., None]
        if not pixels.any() and not painted.all():  # drawn in black on a clear layer
            return painted * np.uint8(255)
    red, green, blue = cv2.split(pixels)
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
    if pixels.dtype == np.uint8 or (
        is_grey and (red % 257).any()
    ):  # deep greys are numbers, unless widened from 8 bits
        return red if is_grey else pixels
    return to_8_bits(red if is_grey else pixels)


def _indexed(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if pixels.ndim == 2 and pixels.dtype.kind in "iu" and 0 <= pixels.min() <= pixels.max() <= 255:
        return pixels.astype(np.uint8, copy=False), np.arange(256).repeat(3).reshape(-1, 3)
    if pixels.ndim == 2:
        codes = np.nan_to_num(pixels).round().astype(np.int64)
    else:
        codes = pixels[..., 0].astype(np.int32) << 16 | pixels[..., 1].astype(np.int32) << 8 | pixels[..., 2]
    found = np.unique(codes)
    channels = [found] * 3 if pixels.ndim == 2 else [found >> 16, found >> 8 & 255, found & 255]
    return np.searchsorted(found, codes), np.stack(channels, axis=1).astype(int)


@dataclass(frozen=True)
class Legend:
    """What each shade of a set's masks means."""

    shades: dict[Shade, Target]
    indices: dict[int, Target] = field(default_factory=dict)  # by the number in the file, where `shades` does not say
    rest: Target | None = None

    @property
    def targets(self) -> set[Target]:
        return {*self.shades.values(), *self.indices.values(), *filter(None, [self.rest])}

    def with_rules(self, labels: Mapping[str, Target]) -> "Legend":
        rules = shade_rules(labels)
        numbers = {shade[0]: target for shade, target in rules.items() if shade == grey(shade[0])}
        return Legend(self.shades | rules, self.indices | numbers, self.rest or labels.get(REST))

    def regions(self, file: File, size: Size) -> Iterator[tuple[Target, np.ndarray]]:
        mask = read_mask(file)
        if (found := mask.index.shape[::-1]) != size:
            raise BadInput(f"{file}: the mask is {found[0]}×{found[1]}, but its image is {size[0]}×{size[1]}")
        meanings = self._meanings(mask)
        for target in sorted(set(meanings.values()) - {"background"}):
            chosen = np.zeros(len(mask.shades), bool)
            chosen[[row for row, meaning in meanings.items() if meaning == target]] = True
            yield target, chosen.take(mask.index)

    def targets_in(self, file: File) -> set[Target]:
        return set(self._meanings(read_mask(file)).values())

    def strangers(self, mask: Mask, also_known: Sequence[Shade] = ()) -> list[Shade]:
        """Shades that mean something new, as against the blends that resizing and JPEG leave along edges."""
        known = [*self.shades, *also_known]
        found: list[Shade] = []
        rows = np.array([row for row in mask.used if not self._exact(mask, row) and mask.shade(row) not in known], int)
        if not rows.size:
            return []
        drift, shades = JPEG_DRIFT * mask.lossy, mask.shades[rows]
        plane = mask.shades.sum(axis=1).astype(np.float32).take(mask.index)
        flat = cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3))) <= drift / 2
        areas = np.bincount(mask.index[flat], minlength=len(mask.shades))[rows]
        distance = _distances(shades, known).min(axis=1)
        while len(found) <= MOST_SHADES:
            weights = areas * (distance > drift)
            if not weights.any():  # a thin line is no blend either, if nothing known is as bright
                weights = shades.max(axis=1) * (shades.max(axis=1) > max(map(max, known + found)) + 2 * drift)
            if not weights.any():
                break
            found.append(mask.shade(rows[weights.argmax()]))
            distance = np.minimum(distance, _distances(shades, found[-1:])[:, 0])
        if len(found) > MOST_SHADES:
            raise BadInput(f"{mask.file}: not a mask: it has more than {MOST_SHADES} shades")
        return found

    def _exact(self, mask: Mask, row: int) -> Target | None:
        return self.shades.get(mask.shade(row)) or (self.indices.get(row) if mask.numbered else None)

    def _meanings(self, mask: Mask) -> dict[int, Target]:
        fallback = None if mask.lossy else self.rest
        meanings = {row: target for row in mask.used.tolist() if (target := self._exact(mask, row) or fallback)}
        if len(meanings) == len(mask.used):
            return meanings
        anchors = self.shades | {mask.shade(row): target for row, target in meanings.items()}
        if strangers := self.strangers(mask):
            if not self.rest:
                named = [shade for shade, target in anchors.items() if target != "background"]
                raise unexplained(mask.file, strangers + named if len(named) == 1 else strangers)
            anchors |= dict.fromkeys(strangers, self.rest)
        targets = list(anchors.values())
        nearest = _distances(mask.shades[mask.used], list(anchors)).argmin(axis=1)
        return {row: targets[place] for row, place in zip(mask.used.tolist(), nearest, strict=True)}


def _distances(shades: np.ndarray, others: Sequence[Shade]) -> np.ndarray:
    return np.stack([np.abs(shades - other).max(axis=1).astype(np.int32) for other in others], axis=1)


def survey(files: Sequence[File], legend: Legend) -> list[Shade]:
    """The shades that `legend` lacks, in masks spread over the set. Reading a mask catches any that this misses."""
    found: list[Shade] = []
    marked = False
    for count, file in enumerate(_interleaved(files), 1):
        mask = read_mask(file)
        found += legend.strangers(mask, found)
        marked = marked or mask.shades[mask.used].any()
        if marked and count >= SURVEYED:
            break
    return sorted(found)


def undrawn_classes(files: Sequence[File], legend: Legend) -> set[ClassName]:
    """Return the legend's classes that no mask shows. Stops reading as soon as each has been seen."""
    undrawn = set(classes_among(legend.targets))
    for file in _interleaved(files):
        if not undrawn:
            break
        try:
            undrawn.difference_update(legend.targets_in(file))
        except BadInput:  # keep the frames, so that reading them reports this fault with any others
            return set()
    return undrawn


def _interleaved(files: Sequence[File]) -> list[File]:
    """Reorder the files so that any first few are spread over the set."""
    step = max(1, len(files) // SURVEYED)
    return [file for start in range(step) for file in files[start::step]]


def unexplained(source: object, shades: Sequence[Shade]) -> BadInput:
    names = [spell(shade) for shade in sorted(shades)]
    hint = ". Some sets use 255 for pixels to ignore" if WHITE in shades else ""
    return BadInput(
        f"{source}: say what these mask values mean: {listing(names)}. "
        f"Give --label '{names[0]}=MEANING' for each, with {CHOICES}{hint}"
    )
