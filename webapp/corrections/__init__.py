"""Frames taken from cases, and the masks that people drew on them."""
