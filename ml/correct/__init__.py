"""Suggests the frames of a case that are most worth correcting, and reads masks drawn by users."""
