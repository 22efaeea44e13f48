"""Detection of a case's layout and field of view, from a sample of its frames."""

import numpy as np

from ml.video.blank import has_picture
from ml.video.field import find_field
from ml.video.filters import Layout, eye_size
from ml.video.probe import probe
from ml.video.recording import Recording
from ml.video.scaling import Framing, scale_frames
from ml.video.stereo import find_stereo

LINES = 360
MAX_SAMPLES, MIN_SAMPLES = 24, 3
MAX_FRAMES_SEARCHED = 250


def survey(recording: Recording, threads: int) -> tuple[Layout, np.ndarray]:
    """Return the layout, and the field of view as a low-resolution bool mask of the displayed frame."""
    first = probe(recording.parts[0])
    whole = Layout((first.width, first.height))
    numbers = _pick_evenly(recording.key_frames, MAX_SAMPLES)
    samples = _read_samples(recording, numbers, whole, threads)
    if len(samples) < MIN_SAMPLES:  # key frames are few, or dark
        numbers = np.union1d(numbers, _pick_evenly(np.arange(min(len(recording.times), MAX_FRAMES_SEARCHED)), 8))
        samples = _read_samples(recording, numbers, whole, threads)
    if not samples:
        return whole, np.ones(whole.scaled_to(LINES)[::-1], bool)
    stereo = find_stereo(samples)
    if stereo:
        samples = [np.array_split(sample, 2, int(stereo == "side_by_side"))[0] for sample in samples]
    return Layout(eye_size(whole.display_size, stereo), stereo), find_field(samples)


def _pick_evenly(numbers: np.ndarray, count: int) -> np.ndarray:
    return np.unique(numbers[np.linspace(0, len(numbers) - 1, count).round().astype(int)])


def _read_samples(recording: Recording, numbers: np.ndarray, layout: Layout, threads: int) -> list[np.ndarray]:
    """Decode the given frames as small RGB images, dropping blank ones."""
    size = layout.scaled_to(LINES)
    frames = scale_frames(recording.frames(numbers, threads), Framing(layout, size, (0, 0, *size), size))
    return [frame.rgb for frame in frames if has_picture(frame.rgb)]
