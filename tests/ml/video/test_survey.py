"""Detection of the field of view and of stereo."""

import cv2
import numpy as np
import pytest

from ml.video.field import find_field
from ml.video.filters import Layout
from ml.video.recording import read_recording
from ml.video.survey import find_stereo, survey
from tests.ml.video.drawn import part_of, save, textured

WIDE = (320, 180)
YS, XS = np.mgrid[:180, :320]
DISC = np.hypot(XS - 170, YS - 90) < 105


def through_scope(seed=0, border=0):
    return np.where(DISC[..., None], textured(size=WIDE, seed=seed), np.uint8(border))


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("border", [0, 16])
def test_the_field_leaves_out_border_text_and_panels(border):
    picture = through_scope(border=border)
    cv2.putText(picture, "DOE, JANE 1970", (2, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    picture[110:175, 2:50] = 150
    assert overlap(find_field([picture]), DISC) > 0.98


@pytest.mark.parametrize("colour", [(60, 60, 60), (20, 40, 120)])
def test_a_banner_that_touches_the_field_and_a_coloured_border_stay_out(colour):
    moving = [through_scope(seed) for seed in range(6)]
    for graphics in (~DISC & (XS < 70), ~DISC):
        pictures = [np.where(graphics[..., None], np.uint8(colour), picture) for picture in moving]
        assert overlap(find_field(pictures), DISC) > 0.98


def test_under_a_still_camera_what_is_grey_stays_in_the_field():
    picture = textured(size=WIDE)
    picture[:, :100] = 150
    assert find_field([picture] * 6).all()


def test_a_dark_shaft_and_a_dark_pool_stay_in_the_field():
    picture = through_scope()
    picture[80:95] = picture[120:150, 150:200] = 3
    assert overlap(find_field([picture]), DISC) > 0.98


def test_a_menu_that_comes_and_goes_stays_out():
    menu = np.full((180, 320, 3), 120, np.uint8)
    assert overlap(find_field([menu, *map(through_scope, range(9))]), DISC) > 0.98


def test_a_recording_that_starts_black_is_searched_further(tmp_path):
    pictures = [np.zeros((180, 320, 3), np.uint8)] * 10 + [through_scope()] * 10
    part = save(tmp_path / "a.mp4", pictures, gop_size=250, options={"x264-params": "scenecut=0"})
    assert overlap(survey(read_recording([part]), 1)[1], DISC) > 0.97


@pytest.mark.parametrize("squeezed", [False, True])
@pytest.mark.parametrize(("stereo", "axis"), [("side_by_side", 1), ("top_and_bottom", 0)])
def test_stereo_gives_one_eye_in_its_true_shape(tmp_path, stereo, axis, squeezed):
    left = through_scope()
    right = np.where(DISC[..., None], np.roll(textured(size=WIDE), 14, axis=1) * 0.9, 0).astype(np.uint8)
    pair = np.concatenate([left, right], axis)
    part = save(tmp_path / "a.mp4", [cv2.resize(pair, WIDE, interpolation=cv2.INTER_AREA) if squeezed else pair])
    layout, field = survey(read_recording([part]), 1)
    assert layout == Layout(WIDE, stereo)
    assert overlap(cv2.resize(field.astype(np.uint8), WIDE) > 0, DISC) > 0.96


@pytest.mark.parametrize("radius", range(60, 160, 12))
def test_a_centred_round_field_is_not_stereo(radius):
    """The tissue in each half faces only flat border in the other."""
    for seed in range(5):
        lit = np.hypot(XS - 160, YS - 90) < radius
        assert find_stereo([np.where(lit[..., None], textured(size=WIDE, seed=seed), np.uint8(4))]) is None


def test_bars_and_an_upright_shaft_are_not_stereo():
    picture = textured(size=WIDE)
    picture[:, :40] = picture[:, -40:] = 0
    picture[:, 140:180] = 230
    assert find_stereo([picture]) is None


def test_only_the_real_stereo_clip_is_taken_for_stereo(footage):
    for clip in ("stereo.mp4", "dry-liver.mp4", "robot-time-lapse.mp4", "pool-and-smoke.avi"):
        layout, _ = survey(read_recording([part_of(footage / "clips" / clip)]), 1)
        assert layout.stereo == ("side_by_side" if clip == "stereo.mp4" else None)
