"""The default model and the detector together, on real clips. Their bleeding times are model-labelled."""

import pytest

from ml.analysis.options import Options
from ml.analysis.pipeline import analyze
from ml.analysis.report.types import Report
from ml.video.source import Part


@pytest.fixture
def episodes_in(footage, tmp_path):
    def run(name, quick=False):
        analyze([Part(footage / name, name)], tmp_path, Options(overlay=False, quick=quick))
        return Report.model_validate_json((tmp_path / "report.json").read_bytes()).episodes

    return run


def test_a_cut_artery_is_found_at_one_frame_a_second_with_gaps(episodes_in):
    episodes = episodes_in("bleeds/artery-cut.mp4")
    assert episodes[0].start_s == pytest.approx(73, abs=3)
    assert any(one.likely and one.start_s < 170 and one.end_s > 260 for one in episodes)
    assert len(episodes) <= 3 and episodes[-1].end_s < 300


def test_a_quick_look_finds_a_bleed_under_lifted_tissue(episodes_in):
    (episode,) = episodes_in("clips/blood-revealed.mp4", quick=True)
    assert episode.likely and "appeared" in episode.evidence
    assert episode.start_s == pytest.approx(3.8, abs=1)


def test_a_view_full_of_blood_is_likely(episodes_in):
    last = episodes_in("clips/pool-and-smoke.avi")[-1]
    assert last.likely and "flooded" in last.evidence and last.end_s > 24


def test_dark_red_liver_is_no_bleed(episodes_in):
    assert episodes_in("clips/dry-liver.mp4", quick=True) == []
