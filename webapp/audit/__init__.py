"""The audit log: who viewed, downloaded, changed or deleted what."""
