"""Limits on input video. Each is well above what operating theatres record."""

MOST_BYTES = 2**41  # of one file
MAX_PARTS = 1000
MOST_SECONDS = 24 * 3600  # of one case
MAX_FRAMES = 60 * MOST_SECONDS
MOST_WIDTH, MAX_HEIGHT = 8192, 4320  # in either orientation; 4K stereo fits
MIN_SIDE = 32
