"""Draws the findings on the frames of overlay.mp4."""
