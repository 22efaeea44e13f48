"""Looks at a few frames from all over a case, to settle its layout and its field."""

import numpy as np

from ml.video.blank import has_picture
from ml.video.field import find_field
from ml.video.filters import Layout, eye_size
from ml.video.pictures import Framing, to_pictures
from ml.video.probe import probe
from ml.video.recording import Recording
from ml.video.stereo import find_stereo

LINES = 360
MOST_SAMPLES, ENOUGH_SAMPLES = 24, 3
MOST_FRAMES_SEARCHED = 250


def survey(recording: Recording, threads: int) -> tuple[Layout, np.ndarray]:
    """Returns the layout, and the field as a bool mask of the whole displayed picture, at a size of its own."""
    first = probe(recording.parts[0])
    whole = Layout((first.width, first.height))
    numbers = _spread(recording.key_frames, MOST_SAMPLES)
    samples = _look(recording, numbers, whole, threads)
    if len(samples) < ENOUGH_SAMPLES:  # key frames are few, or dark
        numbers = np.union1d(numbers, _spread(np.arange(min(len(recording.times), MOST_FRAMES_SEARCHED)), 8))
        samples = _look(recording, numbers, whole, threads)
    if not samples:
        return whole, np.ones(whole.scaled_to(LINES)[::-1], bool)
    stereo = find_stereo(samples)
    if stereo:
        samples = [np.array_split(sample, 2, int(stereo == "side_by_side"))[0] for sample in samples]
    return Layout(eye_size(whole.display_size, stereo), stereo), find_field(samples)


def _spread(numbers: np.ndarray, count: int) -> np.ndarray:
    return np.unique(numbers[np.linspace(0, len(numbers) - 1, count).round().astype(int)])


def _look(recording: Recording, numbers: np.ndarray, layout: Layout, threads: int) -> list[np.ndarray]:
    size = layout.scaled_to(LINES)
    pictures = to_pictures(recording.frames(numbers, threads), Framing(layout, size, (0, 0, *size), size))
    return [picture.rgb for picture in pictures if has_picture(picture.rgb)]
