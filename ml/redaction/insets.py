"""Finds picture-in-picture insets that do not show the inside of a body, such as a room camera's."""

from functools import cache
from itertools import combinations, product

import cv2
import numpy as np

from ml.analysis.status import SURELY_OUTSIDE
from ml.redaction.boxes import box_to_slices, padded, share_within, to_pixels
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from ml.view import Box

LINES = 180  # of the image that is searched for edges
MIN_STEP = 6  # levels across an edge
MIN_SIDE = 0.12  # of the frame's height
MAX_AREA = 0.3  # of the frame; a larger rectangle is the field of view
MAX_ASPECT = 2.2
MIN_SUPPORT, MIN_MEAN_SUPPORT = 0.55, 0.75  # the share of a side that is an edge: for each side, and on average
MIN_BRIGHTNESS, MIN_CONTRAST = 20, 8  # levels; a shadow or a plain panel shows nobody
MIN_RUN, OVERRUN = 13, 12  # pixels
STRAIGHT_RADIUS, MIN_STRAIGHT = 5, 0.5  # pixels on either side of an edge, and a share of its length
MAX_EDGES, MAX_CANDIDATES = 10, 3
HOLD_S = 4.0  # a gloved hand or a wound close to the room camera may look like the inside of a body


class InsetFinder:
    def __init__(self) -> None:
        self._outside_s: dict[Box, float] = {}  # when each inset was last judged to be outside a body

    def update(self, mean: np.ndarray, frame: np.ndarray, time_s: float) -> list[Box]:
        """Return the insets to hide in a window of time, given its mean RGB frame and one of its RGB frames."""
        size, judged = (mean.shape[1], mean.shape[0]), dict[Box, float]()
        for box in find_rectangles(mean)[:MAX_CANDIDATES]:
            if not any(share_within(box, each) > 0.95 for each in judged) and _is_inset(box, frame):
                known = [each for each in self._outside_s if share_within(box, each) > 0.95]
                margin = 3 * size[1] / LINES
                judged[known[0] if known else padded(box, margin, margin, size)] = time_s
        self._outside_s = {box: at for box, at in (self._outside_s | judged).items() if time_s - at <= HOLD_S}
        return list(self._outside_s)


def find_rectangles(rgb: np.ndarray) -> list[Box]:
    """Return the upright rectangles, largest first, whose sides are straight edges or the edges of the frame."""
    height, width = rgb.shape[:2]
    lines = min(LINES, height)
    size = max(1, round(width * lines / height)), lines
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    rows, columns = _horizontal_edges(small), _horizontal_edges(np.ascontiguousarray(small.swapaxes(0, 1)))
    found = []
    for (top, bottom), (left, right) in product(combinations(rows, 2), combinations(columns, 2)):
        across, down = right - left, bottom - top
        if not max(MIN_SIDE * lines, max(across, down) / MAX_ASPECT) <= min(across, down):
            continue
        if across * down > MAX_AREA * size[0] * size[1]:
            continue
        sides = [(rows[y], left, right) for y in (top, bottom)] + [(columns[x], top, bottom) for x in (left, right)]
        if _is_outlined(sides) and _count_ends(sides) >= 2 and not _is_grid(small[top:bottom, left:right]):
            found.append((left, top, across, down))
    if found:
        fine_size = min((width, height), (2 * size[0], 2 * size[1]))  # enlarging would make every edge look straight
        fine = cv2.resize(rgb, fine_size, interpolation=cv2.INTER_AREA)
        found = [box for box in found if _has_straight_sides(fine, *to_pixels(box, (0, 0, *size), fine_size))]
    return [to_pixels(box, (0, 0, *size), (width, height)) for box in sorted(found, key=lambda box: -box[2] * box[3])]


def _has_straight_sides(rgb: np.ndarray, left: int, top: int, width: int, height: int) -> bool:
    """Return whether each side's step is on one row of pixels. The edge of an instrument is never that straight."""
    across, down = rgb[:, left : left + width], rgb[top : top + height].swapaxes(0, 1)
    for image, row in (across, top), (across, top + height), (down, left), (down, left + width):
        if STRAIGHT_RADIUS <= row <= len(image) - STRAIGHT_RADIUS:
            steps = np.abs(np.diff(image[row - STRAIGHT_RADIUS : row + STRAIGHT_RADIUS].astype(int), axis=0)).sum(
                axis=2
            )
            if np.bincount(steps.argmax(axis=0), steps.max(axis=0) >= MIN_STEP).max() < MIN_STRAIGHT * image.shape[1]:
                return False
    return True


def _is_outlined(sides: list[tuple[np.ndarray, int, int]]) -> bool:
    """Return whether edge pixels cover enough of each side of a rectangle."""
    supports = []
    for edge, start, stop in sides:
        supports.append(np.count_nonzero(edge[start:stop]) / (stop - start))
        if supports[-1] < MIN_SUPPORT:
            return False
    return sum(supports) / len(supports) >= MIN_MEAN_SUPPORT


def _count_ends(sides: list[tuple[np.ndarray, int, int]]) -> int:
    """Count the edges that end at a corner. Those of a banner or a black border continue past it."""
    beyond = [part for edge, start, stop in sides for part in (edge[:start][-OVERRUN:], edge[stop:][:OVERRUN])]
    return sum(len(part) == OVERRUN and part.mean() < 0.6 for part in beyond)


def _is_grid(rgb: np.ndarray) -> bool:
    """Return whether straight edges cross an area both ways, as in a mesh or a test pattern."""
    directions = _horizontal_edges(rgb), _horizontal_edges(np.ascontiguousarray(rgb.swapaxes(0, 1)))
    inner = (list(edges.values())[1:-1] for edges in directions)
    return all(sum(edge.mean() >= MIN_MEAN_SUPPORT for edge in edges) >= 2 for edges in inner)


def _horizontal_edges(rgb: np.ndarray) -> dict[int, np.ndarray]:
    """Return the image's top and bottom rows and those with the longest horizontal edges, each with its edge mask."""
    steps = np.maximum.reduce(cv2.split(cv2.absdiff(rgb[2:], rgb[:-2])))
    nearby = np.pad(steps, ((2, 2), (0, 0)), mode="edge")
    is_edge = ((steps >= MIN_STEP) & (steps > nearby[:-4]) & (steps > nearby[4:])).view(np.uint8)
    runs = cv2.morphologyEx(is_edge, cv2.MORPH_OPEN, np.ones((1, MIN_RUN), np.uint8))
    lengths = runs.sum(axis=1, dtype=int)
    edges = dict.fromkeys((0, len(rgb)), np.ones(rgb.shape[1], bool))
    while len(edges) < MAX_EDGES + 2 and lengths.any():
        row = int(lengths.argmax())
        lengths[max(0, row - 2) : row + 3] = 0
        edges[row + 1] = is_edge[row] > 0
    return dict(sorted(edges.items()))


def _is_inset(box: Box, frame: np.ndarray) -> bool:
    """Return whether a box shows the outside of a body while the rest of the frame does not.

    A room is full of rectangles, and a frame that shows only a room is blurred anyway.
    """
    crop = np.ascontiguousarray(frame[box_to_slices(box)])
    inner = np.maximum.reduce(
        cv2.split(crop[box_to_slices(padded((0, 0, *box[2:]), -box[2] / 8, -box[3] / 8, box[2:]))])
    )
    if np.median(inner) < MIN_BRIGHTNESS or inner.std() < MIN_CONTRAST or _inside_body_probability(crop) >= 0.5:
        return False
    rest = frame.copy()
    rest[box_to_slices(box)] = np.median(frame[::8, ::8], axis=(0, 1))
    return _inside_body_probability(rest) >= SURELY_OUTSIDE


def _inside_body_probability(rgb: np.ndarray) -> float:
    engine = _default_model()
    inside = engine.predict(rgb[None], None, engine.card.input.size_for(rgb.shape[1], rgb.shape[0])).inside
    assert inside is not None
    return float(inside[0])


@cache
def _default_model() -> Segmenter:
    return Segmenter(open_bundle(), threads=1)
