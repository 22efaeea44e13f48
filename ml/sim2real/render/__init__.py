"""Draws instruments on a CPU, with NumPy and OpenCV alone. Lengths are millimetres."""
