"""A backup is a folder: `rows/` with a file for each table, `files/` as the site stores them, and a manifest.

Nothing in it is particular to a database or a file store, so it can be restored on any.
"""
