"""The files that an analysis leaves: two tables, report.json and report.pdf."""
