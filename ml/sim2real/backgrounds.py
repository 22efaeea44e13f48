"""Real frames, which the CycleGAN imitates, and the instrument-free backgrounds cut out of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ml.datasets.images import to_jpeg
from ml.errors import BadInput

LINES, ASPECT = 540, 16 / 9
BORDER_LEVEL = 32  # a scope's black border is darker than this in every channel

CELL = 4  # pixels; free space is searched on this grid
MARGIN = 3  # cells kept clear around an instrument, for its blur, its shadow and the mask's error
INSTRUMENT_THRESHOLD = 0.15  # low, because a model gives an unfamiliar instrument a low probability
MAX_UPSCALE = 2.0
MIN_BRIGHTNESS = 45  # mean of the red channel
GLARE, MAX_GLARE = 235, 0.08  # green level of specular glare, and its maximum share of a background


@dataclass(frozen=True)
class RealFrame:
    """A real frame and its instrument probabilities, stored compressed so that thousands fit in memory."""

    case: str
    jpeg: np.ndarray
    png: np.ndarray

    @classmethod
    def from_arrays(cls, case: str, rgb: np.ndarray, instrument: np.ndarray, lines: int = LINES) -> "RealFrame":
        """Compress a frame, scaled down to the pixels of a `lines`-line video. `instrument` may be of any size."""
        height, width, _ = rgb.shape
        scale = min(1.0, lines * (ASPECT / (height * width)) ** 0.5)
        size = (round(width * scale), round(height * scale))
        jpeg = to_jpeg(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), quality=96)
        mask = cv2.resize((instrument * 255).astype(np.uint8), size, interpolation=cv2.INTER_AREA)
        return cls(case, np.frombuffer(jpeg, np.uint8), cv2.imencode(".png", mask)[1])

    def rgb(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB))

    def instrument(self, above: float) -> np.ndarray:
        """Return a uint8 mask that is 1 where the instrument probability exceeds `above`."""
        return (np.asarray(cv2.imdecode(self.png, cv2.IMREAD_GRAYSCALE)) > above * 255).astype(np.uint8)


def well_lit_mask(rgb: np.ndarray) -> np.ndarray:
    """Return a uint8 mask of the well-lit area. Unlike the field of view, it excludes dark edges."""
    dark = cv2.inRange(rgb, np.zeros(3), np.full(3, BORDER_LEVEL, float))
    lit = cv2.morphologyEx(1 - dark // 255, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    field = np.zeros_like(lit)
    if outlines := cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(field, cv2.convexHull(np.vstack(outlines)), 1)
    return field


@dataclass(frozen=True)
class Window:
    frame: RealFrame
    left: int
    top: int
    width: int
    height: int
    transposed: bool  # cut with width and height swapped, and transposed on use


class Backgrounds:
    """Cuts backgrounds out of real frames. Few frames show no instrument, but most have a large part that does not."""

    def __init__(self, frames: Sequence[RealFrame], width: int, height: int) -> None:
        self.size = (width, height)
        by_case = defaultdict(list)
        for frame in frames:
            if window := _largest_window(frame, width, height):
                by_case[frame.case].append(window)
        if not by_case:
            min_size = "×".join(str(round(side / MAX_UPSCALE)) for side in self.size)
            raise BadInput(
                f"none of the {len(frames)} real frames has a lit area of {min_size} pixels free of instruments. "
                "Add larger frames or frames without instruments, or render smaller"
            )
        self.cases = sorted(by_case)
        self._windows = [window for case in self.cases for window in by_case[case]]
        # A case's frames are similar, so its weight grows more slowly than its frame count. Large windows are sharper.
        weights = np.array([w.width * w.height / len(by_case[w.frame.case]) ** 0.5 for w in self._windows])
        self._weights = weights / weights.sum()

    def pick(self, rng: Generator) -> tuple[np.ndarray, float]:
        """Return a random background, and its upscaling factor."""
        window = self._windows[rng.choice(len(self._windows), p=self._weights)]
        rgb = window.frame.rgb()[window.top :, window.left :][: window.height, : window.width]
        if window.transposed:
            rgb = rgb.swapaxes(0, 1)
        rows, columns, _ = rgb.shape
        share = rng.uniform(min(1.0, max(0.6, self.size[0] / columns)), 1)
        height, width = round(rows * share), round(columns * share)
        rgb = rgb[rng.integers(rows - height + 1) :, rng.integers(columns - width + 1) :][:height, :width]
        rgb = np.ascontiguousarray(rgb[:: rng.choice([1, 1, -1]), :: rng.choice([1, -1])])
        enlarged = self.size[0] / width
        return cv2.resize(rgb, self.size, interpolation=cv2.INTER_CUBIC if enlarged > 1 else cv2.INTER_AREA), enlarged


def _largest_window(frame: RealFrame, width: int, height: int) -> Window | None:
    """Return the frame's largest crop of well-lit tissue with no instrument, or None."""
    rgb, instrument = frame.rgb()[::CELL, ::CELL], frame.instrument(above=INSTRUMENT_THRESHOLD)
    near = cv2.dilate(instrument, np.ones((2 * MARGIN * CELL + 1,) * 2, np.uint8))[::CELL, ::CELL]
    inside = cv2.erode(well_lit_mask(rgb), np.ones((3, 3), np.uint8), borderValue=0)
    taken = cv2.integral(((near > 0) | (inside == 0)).astype(np.uint8))
    largest = max(near.shape) * CELL / min(width, height)
    for scale in largest * 0.94 ** np.arange(100):
        if scale < 1 / MAX_UPSCALE:
            break
        for transposed in (False, True):
            rows, columns = (max(1, round(side * scale / CELL)) for side in (height, width)[:: -1 if transposed else 1])
            if rows > near.shape[0] or columns > near.shape[1]:
                continue
            counts = (
                taken[rows:, columns:] - taken[rows:, :-columns] - taken[:-rows, columns:] + taken[:-rows, :-columns]
            )
            if len(free := np.argwhere(counts == 0)):
                top, left = map(int, free[len(free) // 2])
                red, green, _ = cv2.split(rgb[top : top + rows, left : left + columns])
                if red.mean() < MIN_BRIGHTNESS or (green > GLARE).mean() > MAX_GLARE:
                    return None
                return Window(frame, left * CELL, top * CELL, columns * CELL, rows * CELL, transposed)
    return None
