"""Detection of frames without a camera image: black, overexposed or a test card."""

import numpy as np

SAMPLES_ACROSS = 64
NEARLY_ALL = 0.95  # leaves room for a line of text, such as "no signal"
BLACK, WHITE = 24, 245
BLOOD_TINT = 5  # red above green and blue; a lens dipped in blood is dark, but never neutral
FLAT_STEP, VIVID = 3, 100


def has_picture(rgb: np.ndarray, field: np.ndarray | None = None) -> bool:
    """Return False for a black, white or test-card frame. Dark or flat frames pass: blood and smoke look so."""
    step = max(1, rgb.shape[1] // SAMPLES_ACROSS)
    grid = rgb[::step, ::step].astype(np.int16)
    within = np.s_[:] if field is None else field[::step, ::step][1:].ravel()
    red, green, blue = grid[1:].reshape(-1, 3)[within].T
    if not len(red):
        return True
    cool = np.maximum(green, blue)
    if np.mean((np.maximum(red, cool) <= BLACK) & (red - cool < BLOOD_TINT)) >= NEARLY_ALL:
        return False
    if np.mean(np.minimum(red, np.minimum(green, blue)) >= WHITE) >= NEARLY_ALL:
        return False
    if np.mean(cool - red > VIVID) < 0.05:
        return True
    flat = (abs(np.diff(grid, axis=0)) <= FLAT_STEP).all(axis=2).ravel()[within]
    bars = flat.mean() > 0.7 and np.mean(flat & (blue - red > VIVID)) > 0.08  # fluorescence is vivid, but not flat
    plain_screen = np.mean(flat & (cool - red > VIVID)) > 0.85
    return not (bars or plain_screen)
