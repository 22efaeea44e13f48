"""Cases: recordings with their names, tags and thumbnails."""
