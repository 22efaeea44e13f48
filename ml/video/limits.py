"""Limits on input video. Each is well above what operating theatres record."""

MAX_BYTES = 2**41  # of one file
MAX_PARTS = 1000
MAX_SECONDS = 24 * 3600  # of one case
MAX_FRAMES = 60 * MAX_SECONDS
MAX_WIDTH, MAX_HEIGHT = 8192, 4320  # in either orientation; 4K stereo fits
MIN_SIDE = 32
