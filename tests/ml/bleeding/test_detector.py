"""The detector on footage in which blood is not seen to spread: the camera is lost at every frame."""

import numpy as np
import pytest

from ml.bleeding.detector import EpisodeDetector
from ml.bleeding.events import LIKELY
from ml.bleeding.grid import CELLS, Grid
from ml.bleeding.observation import FrameFigures, Observation
from ml.view import Geometry

GEOMETRY = Geometry((640, 360), (0, 0, 640, 360), np.ones((32, 56), bool))
TISSUE, FRESH, CLOT = (205, 150), (170, 30), (50, 20)


def observe(time_s, share, colour=FRESH, probability=1.0, gain=1.0, camera=None):
    assert Grid(GEOMETRY, CELLS).size == GEOMETRY.size
    blood = np.arange(GEOMETRY.field.size).reshape(GEOMETRY.field.shape) < share * GEOMETRY.field.size
    return Observation(
        0,
        float(time_s),
        "ok",
        blood,
        camera=camera,
        colour=(np.where(blood[..., None], colour, TISSUE) * gain).astype(np.uint8),
        drift=np.zeros((8, 14, 2), np.float16),
        confidence=None if probability is None else (blood * probability * 255).astype(np.uint8),
        figures=FrameFigures(blood_occupancy=blood.mean()),
    )


def footage(*periods, fps=1, **options):
    """Yield observations for (seconds, share of blood) periods. A share of None is a hole in the recording."""
    start_s = 0
    for seconds, share in periods:
        if share is not None:
            yield from (observe(start_s + n / fps, share, **options) for n in range(round(seconds * fps)))
        start_s += seconds


def events_of(observations):
    detector = EpisodeDetector(GEOMETRY)
    return [event for seen in observations for event in detector.update(seen)] + detector.finish()


def episodes_of(observations):
    return [event.episode for event in events_of(observations) if event.type == "episode.ended"]


@pytest.mark.parametrize("fps", [1, 2, 5])
def test_a_bleed_has_the_same_times_and_score_at_any_frame_rate(fps):
    (episode,) = episodes_of(footage((20, 0), (30, 0.08), (40, 0), fps=fps))
    assert (episode.start_s, episode.end_s) == pytest.approx((20, 50 - 1 / fps))
    assert 20 < episode.detected_s <= 22
    assert episode.evidence == ("appeared", "persistent")
    assert episode.score == pytest.approx(0.915, abs=0.01)


def test_events_come_in_order_and_depend_only_on_the_past():
    observations = list(footage((20, 0), (30, 0.04), (40, 0), fps=2))
    started, *updated, ended = events = events_of(observations)
    assert (started.type, ended.type) == ("episode.started", "episode.ended")
    assert {event.type for event in updated} == {"episode.updated"}
    assert started.time_s == ended.episode.detected_s
    assert started.episode.score < LIKELY < ended.episode.score
    assert events_of(observations[:60])[:-1] == [event for event in events if event.time_s < 30]


@pytest.mark.parametrize(("hidden_s", "count"), [(15, 1), (60, 2)])
@pytest.mark.parametrize("share", [0, None], ids=["covered", "hole"])
def test_only_a_long_absence_splits_an_episode(hidden_s, count, share):
    episodes = episodes_of(footage((10, 0), (20, 0.08), (hidden_s, share), (20, 0.08)))
    assert len(episodes) == count
    assert (episodes[0].start_s, episodes[-1].end_s) == (10, 49 + hidden_s)


def test_a_bleed_under_way_at_the_start_is_found():
    (episode,) = episodes_of(footage((30, 0.06)))
    assert (episode.start_s, episode.evidence, episode.source) == (0, ("persistent",), None)
    assert episode.score > LIKELY


def test_a_flooded_view_is_likely_at_once():
    started = events_of(footage((10, 0), (3, 0.8)))[0]
    assert "flooded" in started.episode.evidence
    assert started.episode.score > LIKELY


def test_an_episode_ends_when_only_stains_remain():
    (episode,) = episodes_of(footage((10, 0), (30, 0.1), (100, 0.012)))
    assert episode.end_s == 39


@pytest.mark.parametrize(
    "observations",
    [
        pytest.param(footage((10, 0), (60, 0.2), colour=CLOT), id="clot"),
        pytest.param(footage((10, 0), (60, 0.2), probability=0.6), id="unsure model"),
        pytest.param(footage((10, 0), (1, 0.3), (10, 0)), id="one frame"),
        pytest.param(footage((60, 0.8), camera=np.eye(2, 3, dtype=np.float32)), id="still flood"),
    ],
)
def test_no_episode(observations):
    assert episodes_of(observations) == []


@pytest.mark.parametrize("options", [{"gain": 0.65}, {"probability": None}], ids=["dim", "no stored confidence"])
def test_a_bleed_is_still_likely(options):
    (episode,) = episodes_of(footage((10, 0), (30, 0.08), **options))
    assert episode.score > LIKELY
