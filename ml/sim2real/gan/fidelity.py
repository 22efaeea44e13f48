"""Measures whether a translation still matches the render's mask.

No segmenter is used, because it would reject exactly the frames that it could learn most from.
"""

from dataclasses import dataclass

import cv2
import numpy as np

# Colour distances are in grey levels, summed over red, green and blue.
CHANGED = 75  # tissue whose colour changes this much counts as invented content
DISTINCT = 60  # an instrument pixel that differs this much from the nearby tissue is visible
FADED = 0.35  # share of that difference below which the pixel counts as erased
MAX_ERASED = 0.2  # of any one instrument's distinct pixels
MAX_INVENTED = 0.004  # of the frame
MIN_INSTRUMENT_AREA = 0.002  # of the frame; smaller pieces are measured together
SIDE = 256  # frames are resized to about SIDE × SIDE pixels


@dataclass(frozen=True)
class Fidelity:
    erased: float  # the share of the worst instrument that has faded into the tissue
    invented: float  # the share of the frame, outside the mask, that has changed

    @property
    def drop_reason(self) -> str | None:
        """Return why the translation must be dropped, or None. Both erased and invented means "moved"."""
        erased, invented = self.erased > MAX_ERASED, self.invented > MAX_INVENTED
        return "moved" if erased and invented else "erased" if erased else "invented" if invented else None


def measure_fidelity(render: np.ndarray, translation: np.ndarray, mask: np.ndarray) -> Fidelity:
    scale = SIDE / mask.size**0.5
    before, after, inside = (
        cv2.resize(array.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for array in (render, translation, mask)
    )
    before, after = (cv2.blur(image, (3, 3)) for image in (before, after))
    instrument = (inside > 0.5).astype(np.uint8)
    outside = cv2.dilate(instrument, np.ones((7, 7), np.uint8)) == 0
    invented = outside & (_l1_colour_distance(before, after) > CHANGED)

    tissue = _inpaint_tissue(before, outside)
    was = _l1_colour_distance(before, tissue)
    distinct = (instrument > 0) & (was > DISTINCT)
    faded = distinct & (_l1_colour_distance(after, tissue) < FADED * was)
    count, parts = cv2.connectedComponents(instrument)
    visible, lost = (np.bincount(parts[pixels], minlength=count) for pixels in (distinct, faded))
    large = visible > MIN_INSTRUMENT_AREA * instrument.size
    erased = max([lost.sum() / max(1, visible.sum()), *(lost[large] / visible[large])])
    return Fidelity(float(erased), float(invented.mean()))


def _l1_colour_distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.absdiff(one, other), np.ones((1, 3)))


def _inpaint_tissue(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the tissue's colour, filled in under the instruments from the nearest known pixels."""
    weight = known.astype(np.float32)
    values = np.dstack([image * weight[..., None], weight])
    total = cv2.blur(values, (15, 15)) + 0.05 * cv2.blur(values, (45, 45)) + 0.002 * cv2.blur(values, (SIDE, SIDE))
    return total[..., :3] / (total[..., 3:] + 1e-9)
