"""The largest input that is analysed. Each limit lies well above what theatres record."""

MOST_BYTES = 2**41  # of one file
MOST_PARTS = 1000
MOST_SECONDS = 24 * 3600  # of one case
MOST_FRAMES = 60 * MOST_SECONDS
MOST_WIDTH, MOST_HEIGHT = 8192, 4320  # either way up; 4K stereo fits
LEAST_SIDE = 32
