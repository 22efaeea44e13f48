import cv2
import numpy as np
import pytest

from ml.analysis.overlay.outline import trace_contours
from ml.analysis.overlay.painter import CURVE_S, Painter, to_yuv
from ml.bleeding.observation import Mark
from ml.bleeding.observer import WARM_UP_S
from ml.view import Geometry, View

GEOMETRY = Geometry((1920, 1080), (240, 0, 1440, 1080), np.ones((216, 288), bool))
SIZE = (1280, 720)
PANEL = np.s_[:140, :180]


def disc(x, y, radius):
    ys, xs = np.indices(GEOMETRY.field.shape)
    return np.hypot(xs - x, ys - y) < radius


def view(time_s=0.0, blood=None, instrument=None, status="ok"):
    return View(0, time_s, status, np.zeros((216, 288, 3), np.uint8), instrument, blood)


def tissue(size=SIZE):
    """Return YUV planes with padded rows, like a decoder's."""
    width, height = size
    luma = np.random.default_rng(0).integers(60, 140, (height, width + 32), np.uint8)
    return luma[:, :width], *(np.full((height // 2, width), level, np.uint8)[:, : width // 2] for level in (118, 160))


def painted(*args):
    planes = tissue()
    Painter(GEOMETRY, SIZE).paint(planes, *args)
    return planes


def changed(planes):
    """Return the mask of the luma pixels that were drawn on, outside the panel."""
    difference = planes[0] != tissue()[0]
    difference[PANEL] = False
    return difference


@pytest.mark.parametrize(("colour", "levels"), [((255, 255, 255), (235, 128, 128)), ((255, 0, 0), (63, 102, 240))])
def test_colours_are_bt709(colour, levels):
    assert to_yuv(colour) == pytest.approx(levels, abs=0.5)


def test_an_outline_is_smooth_and_true_to_size_also_round_a_hole():
    points, (end, _) = trace_contours(disc(150, 100, 50) & ~disc(150, 100, 25))
    hole, rim = sorted((np.hypot(*(edge - (150, 100)).T) for edge in (points[:end], points[end:])), key=np.mean)
    assert abs(hole - 25).max() < 0.5
    assert abs(rim - 50).max() < 0.5


@pytest.mark.parametrize(("name", "is_tinted"), [("instrument", True), ("blood", False)])
def test_masks_are_outlined_and_only_instruments_are_tinted(name, is_tinted):
    planes = painted(view(**{name: disc(200, 120, 40) & ~disc(200, 120, 15)}))
    x, y = np.multiply(GEOMETRY.to_display(200, 120), 2 / 3)
    ys, xs = np.indices(SIZE[::-1])
    radius = np.hypot(xs - x, ys - y) * 0.3  # in working pixels
    on_edge = (abs(radius - 40) < 1.5) | (abs(radius - 15) < 1.5)
    assert changed(planes)[on_edge].any()
    assert not changed(planes)[~on_edge].any()

    tinted = cv2.resize(planes[1], SIZE, interpolation=cv2.INTER_NEAREST) != 118
    tinted[PANEL] = False
    assert np.array_equal(tinted[~on_edge], ((radius > 15) & (radius < 40) & is_tinted)[~on_edge])


def test_the_two_classes_differ_on_the_blue_yellow_axis():
    blue = painted(view(blood=disc(200, 120, 30), instrument=disc(60, 120, 30)))[1]
    assert int(blue[200, 413:].max()) - 118 > 8
    assert int(blue[200, 180]) - 118 < -8


@pytest.mark.parametrize(
    ("arrows", "flow_shown"), [([], False), ([[900, 700, 0.1, 0]], False), ([[900, 700, 6, 0]], True)]
)
def test_source_roi_and_flow_are_drawn_where_they_are(arrows, flow_shown):
    drawn = changed(painted(view(), [Mark((900, 600), (600, 450, 600, 300), np.reshape(arrows, (-1, 4)))]))
    assert drawn[400, 610] and not drawn[400, 600]
    assert drawn[300, 400] and drawn[500, 800] and not drawn[300, 600]
    assert drawn[466, 612] == flow_shown


def test_a_warmed_up_painter_matches_a_full_run():
    assert CURVE_S <= WARM_UP_S
    views = [view(n / 5, None if n % 17 == 0 else disc(150, 100, 100 - n)) for n in range(100)]
    frames = []
    for since_s in (0, views[-1].time_s - WARM_UP_S, views[-1].time_s - 1):
        painter, planes = Painter(GEOMETRY, SIZE), tissue()
        for earlier in views[:-1]:
            if earlier.time_s >= since_s:
                painter.warm_up(earlier)
        painter.paint(planes, views[-1])
        frames.append(planes[0])
    assert np.array_equal(frames[0], frames[1])
    assert not np.array_equal(frames[0], frames[2])


def test_the_panel_shows_the_time_and_why_nothing_is_measured():
    views = (view(1), view(2), view(1, status="outside"), view(1, status="no_picture"))
    assert len({painted(one)[0][PANEL].tobytes() for one in views}) == 4


@pytest.mark.parametrize("size", [(2, 2), (32, 18), (256, 256), (404, 720), (1280, 720)])
def test_any_size_and_any_mask_can_be_painted(size):
    specks = np.random.default_rng(0).random(GEOMETRY.field.shape) < 0.02
    for mask in (specks, GEOMETRY.field, disc(287, 215, 0.5)):
        planes = tissue(size)
        mark = Mark((-50, 2000), (0, 0, 1920, 1080), np.array([[0, 0, -500, 900]], np.float32))
        Painter(GEOMETRY, size).paint(planes, view(43199.9, mask, ~mask), [mark])
        assert not np.array_equal(planes[1], tissue(size)[1])
