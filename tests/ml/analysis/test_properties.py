"""Property tests over masks, timestamps, and the size and position of the field of view."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.analysis.describe import describe
from ml.analysis.options import Options
from ml.analysis.plan import Plan
from ml.analysis.store import BLOCK_FRAMES, Store, StoreWriter, mask_file_path
from ml.bleeding.observation import Observation, area_figures
from ml.video.index import Index, build_timeline
from ml.video.recording import Recording
from ml.view import Geometry
from tests.ml.bleeding.scenes import DISPLAY, Disc, Scene, store_views
from tests.ml.fuzz import seeded_settings

SCENE = Scene([Disc(300, 180, 75, grows=(1, 3))], seconds=4, current=2, pan=(10, 0), size=(112, 64))
POWERS = {  # of a length, in each descriptor
    **dict.fromkeys(["max_area_px", "peak_rate_px_s", "growth_px"], 2),
    **dict.fromkeys(["flow_mean_px", "flow_p95_px"], 1),
    **dict.fromkeys(["max_occupancy", "mean_change_ratio", "mean_temporal_iou", "direction_consistency"], 0),
}
SEEDS = st.integers(0, 2**32)


@seeded_settings(15)
@given(st.integers(4, 40), st.integers(4, 40), st.integers(1, 2 * BLOCK_FRAMES + 1), st.floats(0, 1), SEEDS)
def test_the_store_gives_back_any_masks(tmp_path_factory, width, height, frames, share, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("results")
    masks = [[rng.random((height, width)) < share if rng.random() < 0.8 else None for _ in "bi"] for _ in range(frames)]
    geometry = Geometry((width, height), (0, 0, width, height), np.ones((width, height), bool).T)
    with StoreWriter(mask_file_path(folder, 0), geometry) as writer:
        for frame, pair in enumerate(masks):
            writer.add(Observation(frame, frame / 25, "ok", *pair), np.zeros((height, width, 3), np.uint8))
    np.testing.assert_equal([[stored.blood, stored.instrument] for stored in Store(folder).read()], masks)


@seeded_settings(30)
@given(st.integers(-20, 20), st.integers(-20, 20), st.integers(1, 4), SEEDS)
def test_area_figures_depend_on_neither_the_place_of_the_blood_nor_the_working_size(across, down, zoom, seed):
    def figures(masks):
        return area_figures(*masks, 0.04, Geometry(DISPLAY, (0, 0, *DISPLAY), np.ones_like(masks[0])))

    masks = np.random.default_rng(seed).random((2, 18, 32)) < 0.3
    moved = np.roll(masks, (down, across), (1, 2)).repeat(zoom, 1).repeat(zoom, 2)
    assert figures(moved) == pytest.approx(figures(masks))


@pytest.fixture(scope="module")
def episode_of(tmp_path_factory):
    views = list(SCENE.views())

    @cache
    def find(scale, left, top, delay_s):
        width, height = (scale * side for side in DISPLAY)
        geometry = Geometry((2 * left + width, 2 * top + height), (left, top, width, height), SCENE.geometry.field)
        late = [replace(view, time_s=view.time_s + delay_s) for view in views]
        folder = store_views(tmp_path_factory.mktemp("results"), geometry, late, SCENE.seconds + delay_s)
        (episode,) = describe(folder, folder).episodes
        return episode

    return find


@seeded_settings(3)
@given(st.integers(2, 6), st.integers(0, 400), st.integers(0, 200), st.integers(0, 80_000))
def test_descriptors_follow_the_frames_scale_place_and_time(episode_of, monkeypatch, scale, left, top, delay_s):
    monkeypatch.setattr("ml.analysis.describe.write_results", lambda *_: None)
    usual, found = episode_of(1, 0, 0, 0), episode_of(scale, left, top, delay_s)
    for name, power in POWERS.items():
        assert getattr(found, name) == pytest.approx(getattr(usual, name) * scale**power, rel=0.005), name
    source = (np.array([usual.source.x, usual.source.y]) + 0.5) * scale - 0.5 + (left, top)
    assert (found.source.x, found.source.y) == pytest.approx(source, abs=0.01)
    assert (found.start_s - delay_s, found.end_s - delay_s) == pytest.approx((usual.start_s, usual.end_s))
    assert (found.pattern, found.time_to_occupancy_s) == (usual.pattern, pytest.approx(usual.time_to_occupancy_s))


@seeded_settings(60)
@given(st.lists(st.tuples(*[st.floats(-1e5, 1e5) | st.just(np.nan)] * 2), min_size=1, max_size=20), st.booleans())
def test_any_clock_gives_rising_times_and_chunks_that_hold_each_analysed_frame_once(stamps, quick):
    numbers, times, jumps = build_timeline(*np.array(stamps).T, step_s=0.04, max_gap_s=3600)
    assert sorted(numbers) == list(range(len(stamps)))
    assert times[0] == 0 and (np.diff(times) > 0).all()
    index = Index(numbers, np.empty(0), times, jumps, times[-1] + 0.04, 0, 0)
    plan = Plan(Recording([], [index]), None, None, Options(quick=quick))
    assert [position for chunk in plan.chunks for position in chunk] == list(range(len(plan.analysed)))
    assert all(plan.chunks)
