"""Finds the frames of a case that are most worth correcting, and reads the masks that a person drew."""
