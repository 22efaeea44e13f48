import pytest

from ml.bleeding.observation import FrameFigures, Observation
from ml.bleeding.pattern import PatternFeatures
from ml.bleeding.stats import BloodStats


@pytest.mark.parametrize(
    ("iou", "ratio", "pattern"),
    [(0.789, 0.258, "unstable"), (0.690, 0.179, "unstable"), (0.882, 0.055, "coherent"), (0.856, 0.045, "coherent")],
)
def test_the_rule_fits_the_papers_examples(iou, ratio, pattern):
    assert PatternFeatures(True, 1 / 25, iou, ratio).pattern == pattern


def test_quick_steady_growth_is_not_unstable():
    assert PatternFeatures(True, 1 / 12, 0.8, 0.2, setback=0).pattern == "coherent"


def test_too_few_frames_a_second_give_no_pattern():
    assert PatternFeatures(True, 1 / 3, 0.9, 0.05).pattern is None


def descriptors_of(areas):
    stats = BloodStats()
    for n, area in enumerate(areas):
        rate = (area - areas[n - 1]) * 20 if n else None
        figures = FrameFigures(blood_px=area, blood_occupancy=area / 1000, blood_rate_px_s=rate)
        stats.add(Observation(n, 10 + n / 20, "ok", figures=figures))
    return stats.descriptors(spreads=True)


def test_descriptors_are_missing_where_nothing_was_measured():
    descriptors = descriptors_of([0, 5, 20, 60, 55])
    assert descriptors["time_to_occupancy_s"] == pytest.approx({"0.01": 0.1, "0.05": 0.15, "0.1": None, "0.25": None})
    assert (descriptors["max_area_px"], descriptors["peak_rate_px_s"], descriptors["peak_s"]) == (60, 800, 10.15)
    assert descriptors["flow_mean_px"] is None


def test_blood_that_is_hidden_and_shown_again_is_no_burst():
    assert descriptors_of([*range(80), *[0] * 20, *[80] * 20])["pattern"] == "coherent"
    assert descriptors_of([*range(0, 80, 8), *[80] * 20])["pattern"] == "burst"
