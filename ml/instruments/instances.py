"""Splits an instrument mask into single instruments, and finds their tips.

Instruments are straight shafts that come in over the rim of the field. So a blob that meets the rim twice is two
instruments that touch, and a blob that does not meet it is a piece of the shaft that it is in line with.

Points are complex numbers, x + yi, in working pixels. Dividing by a heading turns them into along + across·i.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

# Lengths are shares of the field's diagonal, and areas of its area.
RIM = 0.015  # masks often stop just short of the field's edge
LEAST_PIECE = 0.0005
LEAST_INSTRUMENT = 0.002
LEAST_ADRIFT = 0.006  # with no shaft that leads to the rim
LEAST_ENTRY = 0.02  # a shorter touch of the rim is a tip or a corner that grazes it
SIDE = 0.12  # how much of a shaft's two sides gives its heading
LONGEST_HIDDEN = 0.25  # of a shaft, between two of its pieces
JAW_SPAN = 0.07
TIP_LENGTH = 0.03  # the tip lies midway across this last stretch, so between open jaws
ELONGATED = 1.8  # length ÷ width from which a blob's own axis can be trusted
CONVEX = 0.85  # a blob that fills this much of its hull is one shaft
PARALLEL = 0.25  # the sine of the angle between two headings


@dataclass(frozen=True)
class Instance:
    base: complex  # where the shaft comes into view
    tip: complex
    width: float
    area: float
    tip_in_view: bool = True

    @property
    def heading(self) -> complex:
        return _unit(self.tip - self.base)

    def in_line(self, point: complex) -> bool:
        offset = (point - self.base) / self.heading
        return abs(offset.imag) <= 0.75 * self.width + 0.12 * abs(offset.real)


class InstanceFinder:
    def __init__(self, field: np.ndarray) -> None:
        self._diagonal = float(np.hypot(*field.shape))
        self._area = np.count_nonzero(field)
        self._depth = cv2.distanceTransform(np.pad(field, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        self._rim = max(1.5, RIM * self._diagonal)

    def __call__(self, mask: np.ndarray) -> list[Instance]:
        contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        pieces = [
            piece
            for contour in contours
            if (area := cv2.contourArea(contour)) >= LEAST_PIECE * self._area
            for piece in self._split(contour, area)
        ]
        whole: list[Instance] = []
        for piece in sorted(pieces, key=lambda piece: self._depth_at(piece.base)):
            owner = next((n for n, shaft in enumerate(whole) if self._continues(shaft, piece)), None)
            if owner is None:
                whole.append(piece)
            else:
                whole[owner] = _joined(whole[owner], piece)
        return [
            replace(instance, tip_in_view=self._depth_at(instance.tip) > self._rim)
            for instance in whole
            if instance.area >= self._area * (LEAST_INSTRUMENT if self._enters(instance) else LEAST_ADRIFT)
            and not self._fringes_rim(instance)
        ]

    def _split(self, contour: np.ndarray, area: float) -> list[Instance]:
        xs, ys = contour[:, 0].T
        edge = xs + 1j * ys
        entries = self._entries(self._depth[ys, xs] <= self._rim)
        if len(entries) > 1 and area < CONVEX * cv2.contourArea(cv2.convexHull(contour)):
            shafts: list[Instance] = []
            for shaft in sorted((self._shaft(edge, entry) for entry in entries), key=lambda shaft: -shaft.width):
                if shaft.area >= LEAST_INSTRUMENT * self._area and not any(_same(shaft, other) for other in shafts):
                    shafts.append(shaft)
            if len(shafts) > 1 and sum(shaft.area for shaft in shafts) >= area / 2:
                return [_stopped(shaft, shafts) for shaft in shafts]
        widest = max(entries, key=lambda entry: entry[1] - entry[0], default=None)
        return [self._single(edge, cv2.moments(contour), widest)]

    def _entries(self, on_rim: np.ndarray) -> list[tuple[int, int]]:
        """The first and last step of each run of the edge along the rim. The last may lie past the edge's end."""
        steps = np.flatnonzero(on_rim)
        if not len(steps):
            return []
        least = LEAST_ENTRY * self._diagonal
        breaks = np.flatnonzero(np.diff(steps, append=steps[0] + len(on_rim)) > least)
        firsts, lasts = steps[(breaks + 1) % len(steps)], steps[np.roll(breaks, -1)]
        runs = zip(firsts.tolist(), ((lasts - firsts) % len(on_rim)).tolist(), strict=True)
        return [(first, first + length) for first, length in runs if length >= least]

    def _single(self, edge: np.ndarray, moments: dict[str, float], entry: tuple[int, int] | None) -> Instance:
        area, spread = moments["m00"], moments["mu20"] + moments["mu02"]
        centre = complex(moments["m10"], moments["m01"]) / area
        stretch = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
        if entry is None or spread + abs(stretch) >= ELONGATED**2 * (spread - abs(stretch)):
            axis = _unit(stretch**0.5)
            along = ((edge - centre) / axis).real
            ends = (centre + axis * float(along.min()), centre + axis * float(along.max()))
            # The base is the end nearer the rim. Of two on the rim it is the thicker, and so the nearer the centre.
            base = min(ends, key=lambda end: (max(self._depth_at(end), self._rim), abs(end - centre)))
        else:
            base = complex(edge[entry[0]] + edge[entry[1] % len(edge)]) / 2
        heading = _unit(centre - base)
        length = float(np.ptp((edge / heading).real))
        return Instance(base, self._tip(edge, base, heading), area / max(1.0, length), area)

    def _shaft(self, edge: np.ndarray, entry: tuple[int, int]) -> Instance:
        """Follows the two sides that leave one entry, and takes the part of the blob that lies between them."""
        reach = round(SIDE * self._diagonal)
        first, last = entry
        far_left, left, right, far_right = edge.take([first - reach, first, last, last + reach], mode="wrap").tolist()
        base, heading = (left + right) / 2, _unit(_unit(far_left - left) + _unit(far_right - right))
        width = abs(((left - right) / heading).imag)
        offsets = (edge - base) / heading
        between = abs(offsets.imag) <= width / 2 + 1
        tip = self._tip(edge[between], base, heading)
        return Instance(base, tip, width, width * abs(tip - base))

    def _tip(self, edge: np.ndarray, base: complex, heading: complex) -> complex:
        offsets = (edge - base) / heading
        reach = offsets.real.max()
        nearness = np.maximum(offsets.real - reach + TIP_LENGTH * self._diagonal, 0)
        return base + heading * complex(reach, nearness @ offsets.imag / nearness.sum())

    def _continues(self, shaft: Instance, piece: Instance) -> bool:
        if self._enters(piece):
            # Open jaws whose hinge is out of view come in side by side.
            close = abs(piece.base - shaft.base) <= JAW_SPAN * self._diagonal
            return close and (piece.heading / shaft.heading).real > 0.75
        gap = min(abs(end - shaft.tip) for end in (piece.base, piece.tip))
        if gap > LONGEST_HIDDEN * self._diagonal:
            return False
        # The longer of the two knows its heading better.
        long, short = sorted((shaft, piece), key=lambda part: -abs(part.tip - part.base))
        return long.in_line(short.base) and long.in_line(short.tip)

    def _enters(self, instance: Instance) -> bool:
        """The middle of an entry across a corner lies some way in."""
        return self._depth_at(instance.base) <= self._rim + instance.width / 2

    def _fringes_rim(self, instance: Instance) -> bool:
        """The dark edge of a picture is often taken for a sliver of instrument."""
        return instance.width <= self._rim and max(map(self._depth_at, (instance.base, instance.tip))) <= self._rim

    def _depth_at(self, point: complex) -> float:
        """The distance to the rim, or 0 outside the field."""
        x, y = round(point.real), round(point.imag)
        height, width = self._depth.shape
        return float(self._depth[y, x]) if 0 <= x < width and 0 <= y < height else 0.0


def _joined(shaft: Instance, piece: Instance) -> Instance:
    tip = max(shaft.tip, piece.base, piece.tip, key=lambda end: abs(end - shaft.base))
    return Instance(shaft.base, tip, max(shaft.width, piece.width), shaft.area + piece.area)


def _stopped(shaft: Instance, others: list[Instance]) -> Instance:
    """A shaft that ends within another seems to reach its far side. Its tip is put on the other's axis."""
    for other in others:
        turn = shaft.heading / other.heading
        if abs(turn.imag) > PARALLEL:
            beyond = ((shaft.tip - other.base) / other.heading).imag / turn.imag
            most = (other.width + shaft.width * abs(turn.real)) / 2 / abs(turn.imag) + 2
            if 0 < beyond <= min(most, abs(shaft.tip - shaft.base) / 2):
                return replace(shaft, tip=shaft.tip - beyond * shaft.heading)
    return shaft


def _same(one: Instance, other: Instance) -> bool:
    """Whether two entries are the two ends of one shaft, or the two halves of one end."""
    return other.in_line(one.base) and abs((one.heading / other.heading).imag) <= PARALLEL


def _unit(vector: complex) -> complex:
    return complex(vector / abs(vector)) if vector else 1
