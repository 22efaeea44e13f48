"""Reading of mask images (grey, palette, RGB or JPEG), and legends that map their colours to classes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from ml.classes import ClassName
from ml.datasets.images import apply_orientation, open_image, pending_orientation, read_high_depth_pixels, to_8_bits
from ml.datasets.label_mapping import CHOICES, WILDCARD, classes_among, format_list
from ml.datasets.options import Target
from ml.datasets.tree import File
from ml.errors import BadInput, Option
from ml.view import Size

Colour = tuple[int, int, int]
"""An RGB colour. A single-channel value n is stored as (n, n, n)."""

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
WHITES = {(2**bits - 1,) * 3 for bits in (8, 10, 12, 14, 16)}
JPEG_DRIFT = 32  # the largest change that JPEG makes to a value, away from edges
JPEG_NOISE_VALUES = (1, 2, 3, 252, 253, 254)  # the noise that a mask keeps when it is saved again as PNG
MAX_COLOURS = 64
SAMPLED_MASKS = 16


def grey(value: int) -> Colour:
    return value, value, value


def format_colour(colour: Colour) -> str:
    """Return a colour as users write it: a number for a grey, otherwise #rrggbb."""
    return str(colour[0]) if colour == grey(colour[0]) else "#{:02x}{:02x}{:02x}".format(*colour)


def colour_rules(labels: Mapping[str, Target]) -> dict[Colour, Target]:
    """Return the user's label rules that name a pixel value or a #rrggbb colour, keyed by colour."""
    rules: dict[Colour, Target] = {}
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
    index: np.ndarray  # for each pixel, its row in `colours`
    colours: np.ndarray  # rows of red, green and blue
    used: np.ndarray  # the rows that occur
    numbered: bool  # row numbers equal the values in the file: palette indices or grey values
    lossy: bool

    def colour(self, row: int) -> Colour:
        """Return the RGB colour in one row of the mask's colour table."""
        red, green, blue = self.colours[row].tolist()
        return red, green, blue


def read_mask(file: File) -> Mask:
    """Read a mask image as a table of colours and each pixel's row in that table."""
    with open_image(file.path, file.name) as image:
        lossy, orientation = image.format == "JPEG", pending_orientation(image)
        index, colours = _read_palette(image) if image.mode == "P" else _to_indexed(_read_pixels(image))
    index = apply_orientation(index, orientation)
    used = np.arange(len(colours))
    if index.dtype == np.uint8:
        used = np.flatnonzero(Image.fromarray(index).histogram())
    if lossy and 0 < colours[used].max() < JPEG_DRIFT:
        raise BadInput(f"{file}: its values are too small to survive JPEG: save the masks as PNG")
    lossy = lossy or bool(np.isin(JPEG_NOISE_VALUES, colours[used]).all())
    return Mask(file, index, colours, used, index.dtype == np.uint8 and not lossy, lossy)


def _read_palette(image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """Return a palette image's indices and colours. Transparent entries become black."""
    index = np.asarray(image)
    image.apply_transparency()
    stored = np.reshape(image.getpalette("RGBA") or [], (-1, 4))
    colours = np.zeros((256, 3), int)
    colours[: len(stored)] = stored[:, :3] * (stored[:, 3:] > 0)
    return (index, colours) if colours.any() else _to_indexed(index)  # a blank palette leaves only the indices


def _read_pixels(image: Image.Image) -> np.ndarray:
    """Return an image's grey or RGB pixels, with 0 where it is transparent."""
    if image.mode == "L":
        return np.asarray(image)
    pixels = read_high_depth_pixels(image)
    if pixels is None:
        pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] == 4:
        painted = pixels[..., 3] > pixels[..., 3].max() // 2
        pixels = pixels[..., :3] * painted[..., None]
        if not pixels.any() and not painted.all():  # drawn in black on a transparent layer
            return painted * np.uint8(255)
    red, green, blue = cv2.split(pixels)
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
    # 16-bit greys are class numbers, unless they were scaled up from 8 bits.
    if pixels.dtype == np.uint8 or (is_grey and (red % 257).any()):
        return red if is_grey else pixels
    return to_8_bits(red if is_grey else pixels)


def _to_indexed(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Convert pixels to an index image and a table of colours."""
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
    """Maps the colours or values of a dataset's masks to classes."""

    colours: dict[Colour, Target]
    indices: dict[int, Target] = field(default_factory=dict)  # by pixel value, for colours not in `colours`
    rest: Target | None = None

    @property
    def targets(self) -> set[Target]:
        """The classes that labels are mapped to, which may include background and ignore."""
        return {*self.colours.values(), *self.indices.values(), *filter(None, [self.rest])}

    def with_rules(self, labels: Mapping[str, Target]) -> "Legend":
        """Return a copy of the legend with the user's label rules applied."""
        rules = colour_rules(labels)
        numbers = {colour[0]: target for colour, target in rules.items() if colour == grey(colour[0])}
        return Legend(self.colours | rules, self.indices | numbers, self.rest or labels.get(WILDCARD))

    def regions(self, file: File, size: Size) -> Iterator[tuple[Target, np.ndarray]]:
        """Yield each non-background target in a mask file, with a bool mask of its pixels."""
        mask = read_mask(file)
        if (found := mask.index.shape[::-1]) != size:
            raise BadInput(f"{file}: the mask is {found[0]}×{found[1]}, but its image is {size[0]}×{size[1]}")
        row_targets = self._targets_by_row(mask)
        for target in sorted(set(row_targets.values()) - {"background"}):
            chosen = np.zeros(len(mask.colours), bool)
            chosen[[row for row, meaning in row_targets.items() if meaning == target]] = True
            yield target, chosen.take(mask.index)

    def targets_in(self, file: File) -> set[Target]:
        """Read a mask file, and return the classes that its colours or values map to."""
        return set(self._targets_by_row(read_mask(file)).values())

    def find_unknown_colours(self, mask: Mask, also_known: Sequence[Colour] = ()) -> list[Colour]:
        """Return the mask's colours that the legend lacks, ignoring edge blends from resizing and JPEG."""
        known = [*self.colours, *also_known]
        found: list[Colour] = []
        rows = [row for row in mask.used if not self._exact_target(mask, row) and mask.colour(row) not in known]
        if not rows:
            return []
        drift, colours = JPEG_DRIFT * mask.lossy, mask.colours[rows]
        plane = mask.colours.sum(axis=1).astype(np.float32).take(mask.index)
        flat = cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3))) <= drift / 2
        areas = np.bincount(mask.index[flat], minlength=len(mask.colours))[rows]
        distance = _distances(colours, known).min(axis=1)
        while len(found) <= MAX_COLOURS:
            weights = areas * (distance > drift)
            if not weights.any():  # a thin line also counts if it is brighter than every known colour
                weights = colours.max(axis=1) * (colours.max(axis=1) > max(map(max, known + found)) + 2 * drift)
            if not weights.any():
                break
            found.append(mask.colour(rows[weights.argmax()]))
            distance = np.minimum(distance, _distances(colours, found[-1:])[:, 0])
        if len(found) > MAX_COLOURS:
            raise BadInput(f"{mask.file}: not a mask: it has more than {MAX_COLOURS} colours")
        return found

    def _exact_target(self, mask: Mask, row: int) -> Target | None:
        """Return the target that the legend gives for one row of the mask's colour table, if any."""
        return self.colours.get(mask.colour(row)) or (self.indices.get(row) if mask.numbered else None)

    def _targets_by_row(self, mask: Mask) -> dict[int, Target]:
        """Return the target of each colour row that the mask uses. Edge blends take that of the nearest colour."""
        used, fallback = mask.used.tolist(), None if mask.lossy else self.rest
        row_targets = {row: target for row in used if (target := self._exact_target(mask, row) or fallback)}
        if len(row_targets) == len(used):
            return row_targets
        anchors = self.colours | {mask.colour(row): target for row, target in row_targets.items()}
        if unknown := self.find_unknown_colours(mask):
            if not self.rest:
                named = [colour for colour, target in anchors.items() if target != "background"]
                raise unknown_colours_error(mask.file, unknown + named if len(named) == 1 else unknown)
            anchors |= dict.fromkeys(unknown, self.rest)
        targets = list(anchors.values())
        nearest = _distances(mask.colours[mask.used], list(anchors)).argmin(axis=1)
        return {row: targets[position] for row, position in zip(used, nearest, strict=True)}


def _distances(colours: np.ndarray, others: Sequence[Colour]) -> np.ndarray:
    """Return the largest channel difference between each of `colours` and each of `others`."""
    return np.stack([np.abs(colours - other).max(axis=1).astype(np.int32) for other in others], axis=1)


def sample_unknown_colours(files: Sequence[File], legend: Legend) -> list[Colour]:
    """Return the colours that `legend` lacks in a sample of the masks. Others are reported when their mask is read."""
    found: list[Colour] = []
    marked = False
    for count, file in enumerate(_interleave(files), 1):
        mask = read_mask(file)
        found += legend.find_unknown_colours(mask, found)
        marked = marked or mask.colours[mask.used].any()
        if marked and count >= SAMPLED_MASKS:
            break
    return sorted(found)


def undrawn_classes(files: Sequence[File], legend: Legend) -> set[ClassName]:
    """Return the legend's classes that no mask shows. Stops reading as soon as each has been seen."""
    undrawn = set(classes_among(legend.targets))
    for file in _interleave(files):
        if not undrawn:
            break
        try:
            undrawn.difference_update(legend.targets_in(file))
        except BadInput:  # keep the frames, so that reading them reports this error with any others
            return set()
    return undrawn


def _interleave(files: Sequence[File]) -> list[File]:
    """Reorder the files so that the first few are spread evenly over the dataset."""
    step = max(1, len(files) // SAMPLED_MASKS)
    return [file for start in range(step) for file in files[start::step]]


def unknown_colours_error(source: object, colours: Sequence[Colour]) -> BadInput:
    """Return an error that asks the user what these mask colours mean."""
    names = [format_colour(colour) for colour in sorted(colours)]
    hint = ". Some sets use 255 for pixels to ignore" if WHITE in colours else ""
    return BadInput(
        f"{source}: say what these mask values mean: {format_list(names)}. Give ",
        Option("label", f"'{names[0]}=MEANING'"),
        f" for each, with {CHOICES}{hint}",
    )
