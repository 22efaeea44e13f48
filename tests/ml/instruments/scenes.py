"""Drawn instruments. Points are x + yi in working pixels, and a displayed pixel is a fifth of one."""

import cv2
import numpy as np

from ml.view import Geometry

WIDTH, HEIGHT, SCALE = 384, 216, 5
FIELD = np.ones((HEIGHT, WIDTH), bool)
GEOMETRY = Geometry((WIDTH * SCALE, HEIGHT * SCALE), (0, 0, WIDTH * SCALE, HEIGHT * SCALE), FIELD)
LEFT_PORT, RIGHT_PORT, TOP_PORT = -150 + 230j, 530 + 250j, 220 - 200j


def shafts(*lines, width=22):
    """Return a mask of shafts, each drawn from a port to a tip."""
    mask = np.zeros(FIELD.shape, np.uint8)
    for port, tip in lines:
        side = (tip - port) / abs(tip - port) * 0.5j * width
        corners = np.array([port + side, tip + side, tip - side, port - side])
        cv2.fillConvexPoly(mask, np.round(np.column_stack([corners.real, corners.imag]) * 16).astype(int), 1, shift=4)
    return mask.view(bool)
