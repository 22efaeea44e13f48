"""Builds report.pdf: a one-page overview, followed by the details."""
