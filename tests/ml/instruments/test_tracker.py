import numpy as np
import pytest
from pytest import approx

from ml.instruments.tracker import Tracker
from tests.ml.instruments.scenes import GEOMETRY, LEFT_PORT, RIGHT_PORT, SCALE, TOP_PORT, shafts

STILL = np.eye(2, 3)


def track(scene, seconds, fps=25, camera=STILL):
    """Run a tracker on `scene`, which returns the shafts' lines at a time, or None if nothing was measured."""
    tracker = Tracker(GEOMETRY)
    for frame in range(round(seconds * fps)):
        lines = scene(frame / fps)
        count = tracker.update(frame / fps, None if lines is None else shafts(*lines), camera if frame else None)
        assert (count is None) == (lines is None)
    return tracker


@pytest.mark.parametrize("fps", [3, 25, 30])
def test_path_speed_and_idle_time_of_a_tip_that_moves_and_rests(fps):
    figures = track(lambda t: [(LEFT_PORT, 100 + 40 * min(t, 4) + 100j)], 8, fps).finish()
    (only,) = figures.tracks
    assert (only.id, only.start_s) == (1, 0)
    assert only.in_view_s == figures.in_view_s == approx(8)
    assert figures.path_px == approx(160 * SCALE, rel=0.04)
    assert figures.mean_speed_px_s == approx(160 * SCALE / 8, rel=0.06)
    assert figures.idle_s == approx(4, abs=0.4)


@pytest.mark.parametrize(
    ("port", "entry"),
    [(-100 + 108j, "left"), (192 + 400j, "bottom"), (500 - 60j, "upper right"), (-100 + 280j, "lower left")],
)
def test_the_side_that_an_instrument_comes_from(port, entry):
    assert track(lambda t: [(port, 192 + 108j)], 1).finish().tracks[0].entry == entry


def test_a_curved_path_has_its_full_length():
    figures = track(lambda t: [(RIGHT_PORT, 200 + 100j + 40 * np.exp(1j * np.pi * t))], 4).finish()
    assert figures.path_px == approx(2 * 2 * np.pi * 40 * SCALE, rel=0.04)
    assert figures.idle_s == 0


def test_a_trembling_mask_and_single_wrong_frames_add_no_path():
    rng = np.random.default_rng(0)
    figures = track(
        lambda t: [(LEFT_PORT, 200 + 100j + complex(*rng.uniform(-1.5, 1.5, 2)) - 25 * (round(t * 25) % 20 == 10))], 6
    ).finish()
    assert figures.path_px == 0
    assert figures.idle_s == approx(6, abs=0.1)


def test_motion_is_that_over_the_tissue():
    pan = np.array([[1, 0, 1], [0, 1, 0]])
    with_tissue = track(lambda t: [(LEFT_PORT + 25 * t, 100 + 25 * t + 100j)], 4, camera=pan).finish()
    with_camera = track(lambda t: [(LEFT_PORT, 100 + 100j)], 4, camera=pan).finish()
    assert with_tissue.path_px == 0
    assert with_camera.path_px == approx(99 * SCALE, rel=0.03)


def test_roll_and_zoom_are_removed_too():
    step, middle = 1.003 * np.exp(0.004j), 192 + 108j
    shift = middle - middle * step
    camera = np.array([[step.real, -step.imag, shift.real], [step.imag, step.real, shift.imag]])

    def scene(t):
        return [[middle + (end - middle) * step ** (25 * t) for end in (RIGHT_PORT, 270 + 100j)]]

    assert track(scene, 4, camera=camera).finish().path_px == 0


def test_motion_is_missing_where_the_cameras_is_unknown():
    figures = track(lambda t: [(LEFT_PORT, 100 + 40 * t + 100j)], 2, camera=None).finish()
    assert figures.in_view_s == approx(2)
    assert (figures.path_px, figures.mean_speed_px_s, figures.idle_s) == (None, None, None)


@pytest.mark.parametrize(("hidden_s", "tracks"), [(0.2, 1), (1.6, 1), (3, 2)])
def test_a_track_lasts_through_a_short_occlusion(hidden_s, tracks):
    figures = track(lambda t: [] if 1 <= t < 1 + hidden_s else [(LEFT_PORT, 100 + 25 * t + 100j)], 6).finish()
    assert len(figures.tracks) == tracks
    assert figures.in_view_s == approx(6 - hidden_s, abs=0.05)
    assert figures.path_px == approx(25 * (6 if tracks == 1 else 3) * SCALE, rel=0.07)


def test_a_tip_that_is_suddenly_hidden_has_not_moved():
    figures = track(lambda t: [(-100 + 100j, (140 if 1 < t < 2 else 220) + 100j)], 3).finish()
    assert (len(figures.tracks), figures.path_px) == (1, 0)


def test_crossing_instruments_keep_their_tracks():
    figures = track(lambda t: [(LEFT_PORT, 100 + 40 * t + 90j), (TOP_PORT, 200 + 180j)], 5).finish()
    moving, still = sorted(figures.tracks, key=lambda track: track.entry)
    assert "left" in moving.entry and still.entry == "top"
    assert moving.in_view_s == still.in_view_s == approx(5)
    assert moving.path_px == approx(200 * SCALE, rel=0.15)
    assert still.path_px < 15 * SCALE


def test_counts_leave_out_unmeasured_time_and_tracks_leave_out_flickers():
    def scene(t):
        stays = [(LEFT_PORT, 120 + 100j, 1, 6), (RIGHT_PORT, 260 + 120j, 2, 4), (TOP_PORT, 190 + 60j, 3, 3.1)]
        return None if t >= 6 else [(port, tip) for port, tip, start, end in stays if start <= t < end]

    figures = track(scene, 8, fps=10).finish()
    assert figures.time_by_count_s == approx([1, 3, 1.9, 0.1])
    assert (figures.in_view_s, figures.mean_count, figures.max_count) == (approx(5), approx(7.1 / 6), 2)
    assert [(one.id, one.start_s, one.end_s) for one in figures.tracks] == [(1, 1, 5.9), (2, 2, 3.9)]


def test_flickers_do_not_add_up_to_a_track():
    assert track(lambda t: [(LEFT_PORT, 120 + 100j)] if t % 1 < 0.2 else [], 6).finish().tracks == []


def test_none_seen_is_zero_and_none_looked_for_is_missing():
    seen, unmeasured = (track(scene, 1).finish() for scene in (lambda t: [], lambda t: None))
    assert (seen.in_view_s, seen.followed_s) == (0, 0)
    assert all(figure in (None, []) for _, figure in unmeasured)


def test_a_missing_piece_of_the_recording_is_not_time_in_view():
    tracker = Tracker(GEOMETRY)
    for time_s in (*np.arange(10) / 10, *(60 + np.arange(10) / 10)):
        tracker.update(time_s, shafts((LEFT_PORT, 100 + 100j)), STILL)
    figures = tracker.finish()
    assert (figures.in_view_s, len(figures.tracks)) == (approx(2), 2)


def test_the_nearest_instrument_is_that_of_the_time_asked_for():
    tracker = track(lambda t: [(LEFT_PORT, 60 + 30 * t + 100j), (RIGHT_PORT, 280 + 130j)] if t < 5 else [], 8)
    source = GEOMETRY.to_display(200, 100)
    early, late = tracker.nearest(0, *source), tracker.nearest(4, *source)
    assert "right" in early.entry and early.distance_px == approx(abs(80 + 30j) * SCALE, abs=10)
    assert "left" in late.entry and late.distance_px == approx(20 * SCALE, abs=10)
    assert tracker.nearest(7, *source) is None
    assert {one.id: one.entry for one in tracker.finish().tracks}[late.track] == late.entry
