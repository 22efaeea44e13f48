"""The streaming pipeline, its overlay and its reports."""
