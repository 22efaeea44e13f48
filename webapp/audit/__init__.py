"""Who viewed, downloaded, changed or deleted what."""
