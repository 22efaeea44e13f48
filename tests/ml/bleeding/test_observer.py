from dataclasses import replace

import numpy as np
import pytest

from ml.bleeding.flow import flow_figures
from ml.bleeding.observer import WARM_UP_S, Observer
from ml.view import Geometry, View
from tests.ml.bleeding.scenes import Disc, Scene

FULL_SIZE = (448, 256)


def median_of(name, observations):
    return np.median(
        [value for observation in observations if (value := getattr(observation.figures, name)) is not None]
    )


def test_area_figures_follow_their_definitions():
    geometry = Geometry((500, 200), (50, 0, 400, 200), np.ones((100, 200), bool))
    observer, rgb = Observer(geometry), np.full((100, 200, 3), 120, np.uint8)

    def figures(time_s, columns):
        blood = np.zeros((100, 200), bool)
        blood[:10, columns] = True
        return observer.observe(View(0, time_s, "ok", rgb, None, blood)).figures

    first, empty, speck, small, shifted = map(
        figures, (0, 0.1, 0.2, 0.3, 0.8), (np.s_[:0], np.s_[:0], np.s_[:1], np.s_[:20], np.s_[10:40])
    )
    assert (first.blood_px, first.blood_rate_px_s, first.instrument_px) == (0, None, None)
    assert (empty.blood_rate_px_s, empty.temporal_iou, empty.flow_mean_px, empty.source_x) == (0, None, None, None)
    assert (speck.temporal_iou, small.area_change_ratio) == (0, None)
    assert (shifted.blood_px, shifted.blood_occupancy) == (1200, 0.015)
    assert (shifted.blood_rate_px_s, shifted.area_change_ratio, shifted.temporal_iou) == pytest.approx((800, 0.5, 0.25))


def test_camera_motion_has_shift_roll_and_zoom():
    scene = Scene([Disc(300, 180, 60)], seconds=1, pan=(50, -20), roll=4, zoom=0.1, lens=178, tip=lambda s: 420)
    point = np.array([60.0, 40.0])
    expected = scene.camera(11 / 12) @ (*scene.geometry.to_display(*point), 1)
    for observation in list(scene.observations())[1:]:
        point = observation.camera @ (*point, 1)
    assert scene.geometry.to_display(*point) == pytest.approx(expected, abs=1.5)


def test_a_cut_has_no_camera_motion_and_no_flow():
    observations = list(Scene([Disc(300, 180, 60)], seconds=1, cut_s=0.5).observations())
    assert [one.frame for one in observations if one.camera is None] == [0, 6]
    assert [one.frame for one in observations if one.figures.flow_mean_px is not None] == [7, 8, 9, 10, 11]


def test_flow_is_that_of_the_blood_and_not_of_the_camera():
    scene = Scene([Disc(400, 180, 90, grows=(-1, 3))], seconds=0.6, fps=25, pan=(-60, 20), size=FULL_SIZE)
    assert median_of("flow_mean_px", scene.observations()) < 0.7
    flowing = list(replace(scene, current=3).observations())
    assert median_of("flow_mean_px", flowing) == pytest.approx(3, rel=0.2)
    assert median_of("direction_consistency", flowing) > 0.8
    assert flowing[-1].flow[16, 32] == pytest.approx((3, 0), abs=0.5)


def test_flow_figures_follow_their_definitions():
    flow, blood = np.array([[(1, 0), (0, 2), (-10, 0), (0, 50), (99, 99)]]), np.array([[0.6, 0.3, 0.07, 0.03, 0]])
    expected = {"flow_mean_px": 3.4, "flow_p95_px": 10, "direction_consistency": np.hypot(0.53, 0.33)}
    assert flow_figures(flow, blood / 2) == pytest.approx(expected)


def test_a_frames_source_is_its_dominant_growth():
    discs = [Disc(100, 180, 80), Disc(300, 80, 20, grows=(0, 2)), Disc(480, 220, 80, grows=(0, 2))]
    *_, last = Scene(discs, seconds=1).observations()
    assert (last.figures.source_x, last.figures.source_y) == pytest.approx((480, 220), abs=5)


def test_marks_show_a_bleed_only_while_it_spreads():
    observations = list(
        Scene([Disc(300, 180, 80, grows=(1, 3)), Disc(530, 90, 60, shake=0.06)], seconds=7).observations()
    )
    assert all(len(one.marks) == 1 for one in observations if 2.2 <= one.time_s <= 3)
    assert not any(one.marks for one in observations if not 1 <= one.time_s <= 5.5)
    (mark,) = observations[36].marks
    assert mark.source == pytest.approx((300, 180), abs=8)
    assert mark.roi == pytest.approx((210, 90, 180, 180), abs=20)
    assert len(mark.arrows) > 5


@pytest.mark.parametrize("fps", [1, 12])
def test_a_chunk_with_a_warm_up_matches_a_full_run(fps):
    scene = Scene([Disc(250, 180, 90, grows=(5.5, 10))], seconds=11, fps=fps, pan=(8, 0))
    views, seam_s = list(scene.views()), 8.1
    unbroken = [
        observation for observation in map(Observer(scene.geometry).observe, views) if observation.time_s >= seam_s
    ]
    late = map(Observer(scene.geometry).observe, [view for view in views if view.time_s >= seam_s - WARM_UP_S])
    assert any(observation.marks for observation in unbroken)
    for one, other in zip(unbroken, [observation for observation in late if observation.time_s >= seam_s], strict=True):
        assert one.figures == other.figures
        assert [(mark.source, mark.roi) for mark in one.marks] == [(mark.source, mark.roi) for mark in other.marks]
        assert all(np.array_equal(getattr(one, name), getattr(other, name)) for name in ("camera", "flow", "colour"))


def test_only_ok_frames_have_figures_and_none_is_compared_across_a_gap():
    observations = list(Scene([Disc(300, 180, 60)], seconds=1, dark=(0.25, 0.5)).observations())
    assert all(figure is None for one in observations[3:6] for figure in one.figures)
    assert observations[6].figures.blood_px > 0
    assert (observations[6].figures.blood_rate_px_s, observations[6].figures.temporal_iou) == (None, None)


@pytest.mark.parametrize("size", [(32, 32), (64, 352), (512, 512), (225, 127)])
@pytest.mark.parametrize("everywhere", ["blood", "instrument"])
def test_any_size_and_a_field_filled_by_one_class(size, everywhere):
    scene = Scene([], seconds=0.3, size=size)
    observer = Observer(scene.geometry)
    observations = [observer.observe(replace(view, **{everywhere: scene.geometry.field})) for view in scene.views()]
    assert getattr(observations[-1].figures, f"{everywhere}_occupancy") == 1
