"""Splits an instrument mask into instances, and finds their tips.

Instruments are straight shafts that enter across the rim of the field of view. A blob that meets the rim twice is
therefore two touching instruments, and a blob that does not meet the rim belongs to the shaft in line with it.

Points are complex numbers, x + yi, in working pixels. Dividing by a heading gives (along + across·i).
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

# Lengths are fractions of the field's diagonal, and areas are fractions of the field's area.
RIM = 0.015  # masks often stop just short of the field's edge
MIN_PIECE_AREA = 0.0005
MIN_INSTRUMENT_AREA = 0.002
MIN_DETACHED_AREA = 0.006  # for a blob with no shaft that leads to the rim
MIN_ENTRY_LENGTH = 0.02  # a shorter contact with the rim is only a tip or a corner touching it
SIDE_LENGTH = 0.12  # length of a shaft's sides used to estimate its heading
MAX_HIDDEN_LENGTH = 0.25  # between two pieces of one shaft
JAW_SPAN = 0.07
TIP_LENGTH = 0.03  # the tip is centred over this final length, which puts it between open jaws
MIN_ELONGATION = 1.8  # minimum length ÷ width for a blob's principal axis to be reliable
MIN_SOLIDITY = 0.85  # a blob that fills this much of its hull is one shaft
MAX_PARALLEL_SINE = 0.25  # the sine of the angle between two headings


@dataclass(frozen=True)
class Instance:
    base: complex  # where the shaft comes into view
    tip: complex
    width: float
    area: float
    tip_in_view: bool = True

    @property
    def heading(self) -> complex:
        """The unit vector along the instrument's shaft, towards its tip."""
        return _unit_vector(self.tip - self.base)

    def is_on_axis(self, point: complex) -> bool:
        """Return whether a point is in line with the instrument's shaft. The tolerance grows with distance."""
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
            if (area := cv2.contourArea(contour)) >= MIN_PIECE_AREA * self._area
            for piece in self._split_blob(contour, area)
        ]
        merged: list[Instance] = []
        for piece in sorted(pieces, key=lambda piece: self._depth_at(piece.base)):
            owner = next((n for n, shaft in enumerate(merged) if self._belongs_to_shaft(shaft, piece)), None)
            if owner is None:
                merged.append(piece)
            else:
                merged[owner] = _merge_pieces(merged[owner], piece)
        instruments = filter(self._is_instrument, merged)
        return [replace(each, tip_in_view=self._depth_at(each.tip) > self._rim) for each in instruments]

    def _split_blob(self, contour: np.ndarray, area: float) -> list[Instance]:
        xs, ys = contour[:, 0].T
        edge = xs + 1j * ys
        entries = self._find_entries(self._depth[ys, xs] <= self._rim)
        if len(entries) > 1 and area < MIN_SOLIDITY * cv2.contourArea(cv2.convexHull(contour)):
            shafts: list[Instance] = []
            for shaft in sorted((self._fit_shaft(edge, entry) for entry in entries), key=lambda shaft: -shaft.width):
                is_new = not any(_is_same_shaft(shaft, other) for other in shafts)
                if is_new and shaft.area >= MIN_INSTRUMENT_AREA * self._area:
                    shafts.append(shaft)
            if len(shafts) > 1 and sum(shaft.area for shaft in shafts) >= area / 2:
                return [_trim_at_crossing(shaft, shafts) for shaft in shafts]
        widest = max(entries, key=lambda entry: entry[1] - entry[0], default=None)
        return [self._fit_blob(edge, cv2.moments(contour), widest)]

    def _find_entries(self, on_rim: np.ndarray) -> list[tuple[int, int]]:
        """Return the first and last index of each contour run along the rim. The last index may wrap around."""
        steps = np.flatnonzero(on_rim)
        if not len(steps):
            return []
        min_length = MIN_ENTRY_LENGTH * self._diagonal
        breaks = np.flatnonzero(np.diff(steps, append=steps[0] + len(on_rim)) > min_length)
        firsts, lasts = steps[(breaks + 1) % len(steps)], steps[np.roll(breaks, -1)]
        runs = zip(firsts.tolist(), ((lasts - firsts) % len(on_rim)).tolist(), strict=True)
        return [(first, first + length) for first, length in runs if length >= min_length]

    def _fit_blob(self, edge: np.ndarray, moments: dict[str, float], entry: tuple[int, int] | None) -> Instance:
        """Estimate an instrument's base, tip and width from its blob's outline and moments."""
        area, spread = moments["m00"], moments["mu20"] + moments["mu02"]
        centre = complex(moments["m10"], moments["m01"]) / area
        anisotropy = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
        if entry is None or spread + abs(anisotropy) >= MIN_ELONGATION**2 * (spread - abs(anisotropy)):
            axis = _unit_vector(anisotropy**0.5)
            along = ((edge - centre) / axis).real
            ends = (centre + axis * float(along.min()), centre + axis * float(along.max()))
            # The base is the end nearer the rim. If both are on the rim, it is the thicker end (nearer the centroid).
            base = min(ends, key=lambda end: (max(self._depth_at(end), self._rim), abs(end - centre)))
        else:
            base = complex(edge[entry[0]] + edge[entry[1] % len(edge)]) / 2
        heading = _unit_vector(centre - base)
        length = float(np.ptp((edge / heading).real))
        return Instance(base, self._find_tip(edge, base, heading), area / max(1.0, length), area)

    def _fit_shaft(self, edge: np.ndarray, entry: tuple[int, int]) -> Instance:
        """Return the shaft that starts at one entry: the part of the blob between the entry's two sides."""
        reach = round(SIDE_LENGTH * self._diagonal)
        first, last = entry
        far_left, left, right, far_right = edge.take([first - reach, first, last, last + reach], mode="wrap").tolist()
        base = (left + right) / 2
        heading = _unit_vector(_unit_vector(far_left - left) + _unit_vector(far_right - right))
        width = abs(((left - right) / heading).imag)
        offsets = (edge - base) / heading
        between = abs(offsets.imag) <= width / 2 + 1
        tip = self._find_tip(edge[between], base, heading)
        return Instance(base, tip, width, width * abs(tip - base))

    def _find_tip(self, edge: np.ndarray, base: complex, heading: complex) -> complex:
        offsets = (edge - base) / heading
        reach = offsets.real.max()
        nearness = np.maximum(offsets.real - reach + TIP_LENGTH * self._diagonal, 0)
        return base + heading * complex(reach, nearness @ offsets.imag / nearness.sum())

    def _belongs_to_shaft(self, shaft: Instance, piece: Instance) -> bool:
        if self._starts_at_rim(piece):
            # Open jaws whose hinge is out of view enter side by side.
            close = abs(piece.base - shaft.base) <= JAW_SPAN * self._diagonal
            return close and (piece.heading / shaft.heading).real > 0.75
        gap = min(abs(end - shaft.tip) for end in (piece.base, piece.tip))
        if gap > MAX_HIDDEN_LENGTH * self._diagonal:
            return False
        # The longer piece has the more reliable heading.
        long, short = sorted((shaft, piece), key=lambda part: -abs(part.tip - part.base))
        return long.is_on_axis(short.base) and long.is_on_axis(short.tip)

    def _starts_at_rim(self, instance: Instance) -> bool:
        """Return whether the base is at the rim, allowing extra depth for an entry across a corner."""
        return self._depth_at(instance.base) <= self._rim + instance.width / 2

    def _is_instrument(self, instance: Instance) -> bool:
        """Return whether the instance is large enough, and is not a thin strip of dark border along the rim."""
        min_area = MIN_INSTRUMENT_AREA if self._starts_at_rim(instance) else MIN_DETACHED_AREA
        is_border = max(instance.width, self._depth_at(instance.base), self._depth_at(instance.tip)) <= self._rim
        return bool(instance.area >= self._area * min_area and not is_border)

    def _depth_at(self, point: complex) -> float:
        """Return the distance to the rim, or 0 outside the field."""
        x, y = round(point.real), round(point.imag)
        height, width = self._depth.shape
        return float(self._depth[y, x]) if 0 <= x < width and 0 <= y < height else 0.0


def _merge_pieces(shaft: Instance, piece: Instance) -> Instance:
    tip = max(shaft.tip, piece.base, piece.tip, key=lambda end: abs(end - shaft.base))
    return Instance(shaft.base, tip, max(shaft.width, piece.width), shaft.area + piece.area)


def _trim_at_crossing(shaft: Instance, others: list[Instance]) -> Instance:
    """Move a tip that ends inside another shaft back to that shaft's axis, from its far edge."""
    for other in others:
        turn = shaft.heading / other.heading
        if abs(turn.imag) > MAX_PARALLEL_SINE:
            beyond = ((shaft.tip - other.base) / other.heading).imag / turn.imag
            max_overlap = (other.width + shaft.width * abs(turn.real)) / 2 / abs(turn.imag) + 2
            if 0 < beyond <= min(max_overlap, abs(shaft.tip - shaft.base) / 2):
                return replace(shaft, tip=shaft.tip - beyond * shaft.heading)
    return shaft


def _is_same_shaft(one: Instance, other: Instance) -> bool:
    """Return whether two entries are the two ends of one shaft, or the two halves of one end."""
    return other.is_on_axis(one.base) and abs((one.heading / other.heading).imag) <= MAX_PARALLEL_SINE


def _unit_vector(vector: complex) -> complex:
    return complex(vector / abs(vector)) if vector else 1
