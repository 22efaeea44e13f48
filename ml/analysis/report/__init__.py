"""Writes the results of an analysis: two CSV files, report.json and report.pdf."""
