"""Captions and insets are found from their first frame to their last, and nothing else is."""

from itertools import islice
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from skimage import data

from ml.redaction.boxes import box_to_slices
from ml.redaction.search import MAX_LAG_S, search_frames
from tests.ml.redaction.captions import NAME, burn_in, ink, panning

SIZE, RATE = (320, 192), 10
SHAPE = SIZE[::-1]


def stream(images, rate=RATE):
    for number, rgb in enumerate(images):
        canvas = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24").reformat(format="yuv420p")
        yield SimpleNamespace(image=SimpleNamespace(canvas=canvas), time_s=number / rate)


def hidden(images, rate=RATE, kind="text"):
    """Return each frame's mask of the findings of one kind."""
    shape, masks = images[0].shape[:2], []
    for _, findings in search_frames(stream(images, rate), shape[::-1], insets=kind == "outside"):
        masks.append(np.zeros(shape, bool))
        for finding in findings:
            masks[-1][box_to_slices(finding.box)] |= finding.kind == kind
    return masks


CAPTIONS = {
    "fixed": lambda t: ink(SHAPE),
    "faint": lambda t: 0.3 * ink(SHAPE, at=(60, 150)),
    "small": lambda t: ink(SHAPE, height=8),
    "cut off by the edge": lambda t: ink(SHAPE, at=(170, -6)),
    "running clock": lambda t: ink(SHAPE, f"2031-05-17 09:41:{t:05.2f}"),
    "one second": lambda t: ink(SHAPE) * (1.5 <= t < 2.5),
    "fading in": lambda t: ink(SHAPE) * np.clip((t - 0.9) / 1.5, 0, 1),
    "on its side": lambda t: np.rot90(ink(SIZE, "J. HOLLOWAY")),
    "upside down": lambda t: np.rot90(ink(SHAPE), 2),
    "Cyrillic": lambda t: ink(SHAPE, "Жуйкова Юлия Фёдоровна"),
}


@pytest.mark.parametrize("caption", CAPTIONS)
def test_a_caption_is_covered_in_every_frame(caption):
    inks = [CAPTIONS[caption](number / RATE) for number in range(35)]
    masks = hidden([burn_in(panning(number, SIZE), opacity) for number, opacity in enumerate(inks)])
    assert not any((opacity > 0.02)[~mask].any() for opacity, mask in zip(inks, masks, strict=True))
    assert max(mask.mean() for mask in masks) < 0.2


def test_a_caption_in_one_frame_of_a_time_lapse_is_hidden_with_its_neighbours_only():
    images = [burn_in(panning(20 * number, SIZE), ink(SHAPE) * (number == 3)) for number in range(7)]
    assert [mask.any() for mask in hidden(images, rate=1)] == [False, False, True, True, True, False, False]


@pytest.mark.parametrize("step", [(1, 0), (4, 1), (0, 3)])
def test_lettering_on_a_moving_instrument_is_no_caption(step):
    shaft = np.zeros((*SHAPE, 3), np.uint8)
    shaft[30:62, :220] = (70, 70, 80)
    shaft = burn_in(shaft, ink(SHAPE, NAME, at=(10, 35)))
    moved = (np.roll(shaft, np.multiply(step, number), axis=(1, 0)) for number in range(20))
    assert not np.any(hidden([np.where(each > 0, each, panning(0, SIZE)) for each in moved]))


def test_still_highlights_are_no_caption():
    image = panning(0, SIZE)
    for x, y, radius in np.random.default_rng(0).integers((60, 85, 1), (260, 100, 4), (25, 3)).tolist():
        cv2.circle(image, (x, y), radius, (255, 255, 255), -1, cv2.LINE_AA)
    assert not np.any(hidden([image] * 15))


def test_frames_come_back_in_order_within_the_lag():
    source = stream(panning(number, SIZE) for number in range(100))
    times = [frame.time_s for frame, _ in islice(search_frames(source, SIZE, insets=False), 11)]
    assert times == [number / RATE for number in range(11)]
    assert next(source).time_s <= times[-1] + MAX_LAG_S + 1.5 / RATE


@pytest.mark.parametrize("place", [np.s_[:110, :150], np.s_[200:320, 430:610]], ids=["in a corner", "floating"])
@pytest.mark.parametrize("shows_a_face", [True, False])
def test_an_inset_is_hidden_unless_it_shows_the_inside_of_a_body(footage, place, shows_a_face):
    with av.open(str(footage / "clips/dry-liver.mp4")) as file:
        frames = islice(file.decode(video=0), 0, 40, 5)
        images = [frame.to_ndarray(format="rgb24", width=640, height=360).copy() for frame in frames]
    for image in images:
        content = data.astronaut()[:300] if shows_a_face else image[60:300, 160:480]
        image[place] = cv2.resize(content, image[place].shape[1::-1], interpolation=cv2.INTER_AREA)
    for mask in hidden(images, rate=5, kind="outside"):
        assert mask[place].mean() == shows_a_face and mask.mean() < 0.2  # a box may reach to a near edge of the frame
