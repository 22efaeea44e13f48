"""Detection of a case's stereo layout and field of view, from a sample of its frames."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from ml.video.blank import has_picture
from ml.video.field import find_field
from ml.video.filters import Layout, Stereo, eye_size
from ml.video.probe import probe
from ml.video.recording import Recording
from ml.video.scaling import Framing, scale_frames

# For the detection of stereo:
EYE_SIZE = (192, 128)
BLOCK = 24
MAX_SHIFT = (28, 5)  # between the eyes, across and down
DARK = 16
MIN_DETAIL = 1.0
MIN_BLOCKS = 4
MIN_SIMILARITY = 0.7  # the halves of an ordinary frame stay under 0.5
MAX_STEREO_SAMPLES = 8

LINES = 360
MAX_SAMPLES, MIN_SAMPLES = 24, 3
MAX_FRAMES_SEARCHED = 250


def find_stereo(samples: Sequence[np.ndarray]) -> Stereo | None:
    """Return the stereo layout of RGB frames, or None if they are not stereo. Few recorders tag it.

    Only fine detail is compared, since borders and lighting are similar in the halves of any frame.
    """
    greys = [cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY) for sample in samples[:: -(-len(samples) // MAX_STEREO_SAMPLES)]]
    halves: dict[Stereo, int] = {"side_by_side": 1, "top_and_bottom": 0}
    for stereo, axis in halves.items():
        matches = [match for grey in greys for match in _match_blocks(*np.array_split(grey, 2, axis))]
        if len(matches) >= MIN_BLOCKS and np.median(matches) >= MIN_SIMILARITY:
            return stereo
    return None


def _match_blocks(first: np.ndarray, second: np.ndarray) -> list[float]:
    """Return, for each lit and textured block of `first`, its similarity to the best nearby block of `second`."""
    first, second = (cv2.resize(half, EYE_SIZE, interpolation=cv2.INTER_AREA) for half in (first, second))
    own, other = _band_pass(first), _band_pass(second)
    across, down = MAX_SHIFT
    matches = []
    lefts, tops = range(across, EYE_SIZE[0] - BLOCK - across, BLOCK), range(down, EYE_SIZE[1] - BLOCK - down, BLOCK)
    for x, y in product(lefts, tops):
        window = np.s_[y : y + BLOCK, x : x + BLOCK]
        if first[window].min() > DARK and _is_textured(own[window]):
            nearby = other[y - down : y + BLOCK + down, x - across : x + BLOCK + across]
            matches.append(_best_correlation(own[window], nearby))
    return matches


def _best_correlation(block: np.ndarray, nearby: np.ndarray) -> float:
    """Return the best normalised correlation of `block` in `nearby`. OpenCV's own gives 1 on a flat border."""
    own_energy = np.square(block).sum()
    energies = cv2.matchTemplate(np.square(nearby), np.ones_like(block), cv2.TM_CCORR)
    products = cv2.matchTemplate(nearby, block, cv2.TM_CCORR)
    return float((products / np.sqrt(own_energy * np.maximum(energies, own_energy / 4))).max())


def _band_pass(grey: np.ndarray) -> np.ndarray:
    """Return a band-pass filtered image. It is clipped, so that highlights, which differ by eye, do not dominate."""
    smooth = grey.astype(np.float32)
    return np.clip(cv2.GaussianBlur(smooth, (0, 0), 0.8) - cv2.GaussianBlur(smooth, (0, 0), 2.5), -6, 6)


def _is_textured(block: np.ndarray) -> bool:
    """Return whether a block has texture in both directions. A single straight edge would match any other."""
    weaker, stronger = np.linalg.eigvalsh(np.cov([slope.ravel() for slope in np.gradient(block)]))
    return bool(block.std() >= MIN_DETAIL and weaker >= 0.15 * stronger)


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
