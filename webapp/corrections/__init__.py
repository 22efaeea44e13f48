"""Frames taken from cases for correction, and the masks that users drew on them."""
