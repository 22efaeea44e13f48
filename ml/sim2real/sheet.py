"""Contact sheets, for judging frames by eye."""

from collections.abc import Sequence

import cv2
import numpy as np

TILE_WIDTH = 336
OUTLINE = (0, 255, 200)


def outlined(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(rgb.copy(), contours, -1, OUTLINE, max(1, round(rgb.shape[1] / TILE_WIDTH)))


def titled(rgb: np.ndarray, title: str) -> np.ndarray:
    tile = _tile(rgb)
    tile[:22, : 12 + 9 * len(title)] //= 3
    return cv2.putText(tile, title, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)


def sheet(pictures: Sequence[np.ndarray], columns: int) -> np.ndarray:
    """Lays out pictures of one shape, row by row."""
    tiles = [_tile(picture) for picture in pictures]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def _tile(rgb: np.ndarray) -> np.ndarray:
    height, width, _ = rgb.shape
    return cv2.resize(rgb, (TILE_WIDTH, round(height * TILE_WIDTH / width)), interpolation=cv2.INTER_AREA)
