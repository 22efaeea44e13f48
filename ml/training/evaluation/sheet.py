"""Draws the contact sheet of the worst frames, each beside every model's errors."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ml.analysis.report.style import REGULAR_FONT
from ml.classes import CLASSES, ClassName
from ml.datasets.images import read_image
from ml.datasets.sample import Sample
from ml.segment.stills import segment_image
from ml.training.evaluation.trial import WORST_FRAMES, ModelScorer, worst
from ml.training.metrics import confusion

IMAGE_SIZE = (320, 180)
CAPTION, HEADING, GAP = 24, 48, 8
TILES_ACROSS = 6
PAPER, INK = (20, 20, 20), (235, 235, 235)
FOUND, MISSED, FALSE = (86, 180, 233), (240, 228, 66), (213, 60, 0)  # distinct with any colour blindness


def write_sheet(scorers: Sequence[ModelScorer], path: Path) -> None:
    sections = []
    for name in CLASSES:
        if scored := [scorer for scorer in scorers if name in scorer.frames]:
            strips = [_draw_sample_row(sample, name, scored) for sample in _worst_samples(name, scored)]
            title = f"{name.capitalize()}: {'the worst frames' if strips else 'no pixel is wrong'}"
            sections.append(_draw_heading(title))
            if strips:
                sections.append(_arrange_in_grid(strips, max(1, TILES_ACROSS // (1 + len(scored))), 2 * GAP))
    ImageOps.expand(_arrange_in_grid(sections, 1, 0), 2 * GAP, PAPER).save(path, quality=88, subsampling=0)


def _worst_samples(name: ClassName, scorers: Sequence[ModelScorer]) -> list[Sample]:
    """Return the worst frames, taking one from each model in turn."""
    ranks = zip_longest(*(worst(scorer.frames[name]) for scorer in scorers))
    samples = {frame.sample.image: frame.sample for rank in ranks for frame in rank if frame}
    return list(samples.values())[:WORST_FRAMES]


def _draw_sample_row(sample: Sample, name: ClassName, scorers: Sequence[ModelScorer]) -> Image.Image:
    rgb, labels = read_image(sample.image), sample.read_labels()[name]
    tiles = [_captioned_tile(rgb, sample.name)]
    for scorer in scorers:
        mask = segment_image(scorer.engine, rgb)[name]
        counts = confusion(mask, labels)
        score = f"{100 * counts.fp / counts.pixels:.2f} % false" if counts.recall is None else f"Dice {counts.dice:.2f}"
        tiles.append(_captioned_tile(_draw_error_overlay(rgb, mask, labels), f"{scorer.name}: {score}"))
    return _arrange_in_grid(tiles, len(tiles), 2)


def _draw_error_overlay(rgb: np.ndarray, mask: np.ndarray, labels: np.ndarray) -> np.ndarray:
    drawn = np.array(Image.fromarray(rgb).convert("L").convert("RGB")) // 2
    foreground = labels == 1
    for colour, where in ((FOUND, mask & foreground), (MISSED, ~mask & foreground), (FALSE, mask & (labels == 0))):
        drawn[where] = drawn[where] * 0.6 + np.array(colour) * 0.7
    return drawn


def _captioned_tile(rgb: np.ndarray, caption: str) -> Image.Image:
    width, height = IMAGE_SIZE
    tile = Image.new("RGB", (width, height + CAPTION), PAPER)
    tile.paste(ImageOps.pad(Image.fromarray(rgb), IMAGE_SIZE))
    font = ImageFont.truetype(REGULAR_FONT, 13)
    caption = " ".join(caption[-100:].split())
    while font.getlength(caption) > width - GAP:  # keep the end, which holds the file name
        caption = "…" + caption[2:]
    ImageDraw.Draw(tile).text((0, height + 4), caption, INK, font)
    return tile


def _draw_heading(title: str) -> Image.Image:
    heading = Image.new("RGB", (2 * IMAGE_SIZE[0], HEADING), PAPER)
    draw, middle = ImageDraw.Draw(heading), HEADING // 2
    draw.text((0, middle), title, INK, ImageFont.truetype(REGULAR_FONT, 20), "lm")
    for place, (word, colour) in enumerate((("found", FOUND), ("missed", MISSED), ("false", FALSE))):
        left = IMAGE_SIZE[0] + 2 + 90 * place
        draw.rectangle((left, middle - 7, left + 14, middle + 7), colour)
        draw.text((left + 20, middle), word, INK, ImageFont.truetype(REGULAR_FONT, 15), "lm")
    return heading


def _arrange_in_grid(parts: Sequence[Image.Image], across: int, gap: int) -> Image.Image:
    width = max(part.width for part in parts) + gap
    rows = [parts[row * across :][:across] for row in range(math.ceil(len(parts) / across))]
    sheet = Image.new("RGB", (width * len(rows[0]) - gap, sum(row[0].height for row in rows)), PAPER)
    top = 0
    for row in rows:
        for column, part in enumerate(row):
            sheet.paste(part, (column * width, top))
        top += row[0].height
    return sheet
