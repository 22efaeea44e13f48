"""Blood area measurements from two consecutive masks."""

import numpy as np

from ml.view import Geometry

MIN_BASE_AREA = 0.001  # of the field; a ratio to a smaller area is unstable


def area_figures(
    mask: np.ndarray, before: np.ndarray | None, interval_s: float, geometry: Geometry, excluded: int = 0
) -> dict[str, float]:
    """Return area measurements by FrameFigures name, omitting unknown ones. `excluded` counts hidden pixels."""
    field, area = int(np.count_nonzero(geometry.field)) - excluded, int(np.count_nonzero(mask))
    figures = {"blood_px": area * geometry.pixel_area, "blood_occupancy": area / field}
    if before is None:
        return figures
    earlier, both = int(np.count_nonzero(before)), int(np.count_nonzero(mask & before))
    if interval_s > 0:
        figures["blood_rate_px_s"] = (area - earlier) * geometry.pixel_area / interval_s
    if earlier >= MIN_BASE_AREA * field:
        figures["area_change_ratio"] = abs(area - earlier) / earlier
    if area or earlier:
        figures["temporal_iou"] = both / (area + earlier - both)
    return figures
