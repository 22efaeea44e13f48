"""Labelled frames in and out, and splits."""
