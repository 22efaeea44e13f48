"""Measures whether a translation still fits the render's mask.

No segmenter takes part: it would fail just those frames that it has most to learn from.
"""

from dataclasses import dataclass

import cv2
import numpy as np

# Colour distances are in grey levels, summed over red, green and blue.
CHANGED = 75  # a patch of tissue that moves this far has become something else
DISTINCT = 60  # a part of an instrument this far from the tissue around it can be seen
FADED = 0.35  # of that distance, below which it no longer can
MOST_ERASED = 0.2  # of any one instrument's distinct pixels
MOST_INVENTED = 0.004  # of the frame
LEAST_INSTRUMENT = 0.002  # of the frame; smaller scraps are judged together
SIDE = 256  # frames are measured at about this many pixels squared


@dataclass(frozen=True)
class Fidelity:
    erased: float  # the share of the worst instrument that has faded into the tissue
    invented: float  # the share of the frame, outside the mask, that has become something else

    @property
    def fault(self) -> str | None:
        """Moving an instrument, or swapping it with the tissue, erases it in one place and invents it in another."""
        erased, invented = self.erased > MOST_ERASED, self.invented > MOST_INVENTED
        return "moved" if erased and invented else "erased" if erased else "invented" if invented else None


def measure(render: np.ndarray, translation: np.ndarray, mask: np.ndarray) -> Fidelity:
    scale = SIDE / mask.size**0.5
    before, after, inside = (
        cv2.resize(array.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for array in (render, translation, mask)
    )
    before, after = (cv2.blur(picture, (3, 3)) for picture in (before, after))
    instrument = (inside > 0.5).astype(np.uint8)
    outside = cv2.dilate(instrument, np.ones((7, 7), np.uint8)) == 0
    invented = outside & (_distance(before, after) > CHANGED)

    tissue = _behind(before, outside)
    was = _distance(before, tissue)
    distinct = (instrument > 0) & (was > DISTINCT)
    faded = distinct & (_distance(after, tissue) < FADED * was)
    count, parts = cv2.connectedComponents(instrument)
    seen, lost = (np.bincount(parts[pixels], minlength=count) for pixels in (distinct, faded))
    large = seen > LEAST_INSTRUMENT * instrument.size
    erased = max([lost.sum() / max(1, seen.sum()), *(lost[large] / seen[large])])
    return Fidelity(float(erased), float(invented.mean()))


def _distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.absdiff(one, other), np.ones((1, 3)))


def _behind(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The tissue's colour carried in under the instruments, from as near as there is any."""
    weight = known.astype(np.float32)
    values = np.dstack([picture * weight[..., None], weight])
    total = cv2.blur(values, (15, 15)) + 0.05 * cv2.blur(values, (45, 45)) + 0.002 * cv2.blur(values, (SIDE, SIDE))
    return total[..., :3] / (total[..., 3:] + 1e-9)
