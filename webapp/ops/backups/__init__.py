"""A backup is a folder with `rows/` (one file per table), `files/` (the stored files) and a manifest.

The format does not depend on the database or the storage backend, so a backup can be restored on any.
"""
