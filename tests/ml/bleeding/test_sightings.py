import pytest

from ml.bleeding.observation import FrameFigures, Observation
from ml.bleeding.stats import SightingFinder
from ml.bleeding.thresholds import DEFAULTS


@pytest.mark.parametrize(
    ("timeline", "fps", "spans"),
    [
        ("..###..###....", 1, [(2, 9)]),
        ("###.....###", 1, [(0, 2), (8, 10)]),
        ("###     ###", 1, [(0, 2), (8, 10)]),
        ("....##....", 25, []),
        ("....#", 2, [(4, 4)]),
    ],
)
def test_short_pauses_are_bridged_and_flashes_left_out(timeline, fps, spans):
    finder = SightingFinder(DEFAULTS)
    for frame, sign in enumerate(timeline):
        if sign != " ":  # a space is a gap in the recording
            figures = FrameFigures(blood_px=1, blood_occupancy=0.02 if sign == "#" else 0.019)
            finder.add(Observation(frame, frame / fps, "ok", figures=figures))
    assert [(stats.start_s * fps, stats.end_s * fps) for stats in finder.sightings] == spans
