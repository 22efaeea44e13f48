"""Renders instruments on the CPU, with only NumPy and OpenCV. Lengths are in millimetres."""
