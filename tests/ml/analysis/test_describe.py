import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pypdf import PdfReader

from ml.analysis.describe import describe, redraw_pdf
from ml.analysis.report.types import Report
from tests.ml.bleeding.scenes import BLOOD, TISSUE, Disc, Scene
from trocar.cli import main

OOZE = Disc(300, 180, 75, grows=(1.2, 4.2))


@pytest.fixture
def report_of(tmp_path, monkeypatch):
    monkeypatch.setattr("ml.analysis.describe.write_results", lambda *_: None)  # the command's tests write the files
    return lambda scene, **options: describe(scene.store(tmp_path), tmp_path, **options)


def assert_describes(episode, disc, scene, pattern):
    slack_s = 0.5 + 1 / scene.fps + 0.08 * (disc.grows[1] - disc.grows[0])
    assert (episode.start_s, episode.end_s) == pytest.approx(disc.grows, abs=slack_s)
    source = scene.camera(episode.start_s) @ (disc.x, disc.y, 1)
    assert (episode.source.x, episode.source.y) == pytest.approx(source, abs=10)
    assert episode.pattern == pattern


@pytest.mark.parametrize(
    ("scene", "pattern"),
    [
        pytest.param(Scene([OOZE]), "coherent", id="ooze"),
        pytest.param(Scene([OOZE], fps=60, seconds=5, size=(160, 96)), "coherent", id="60 a second"),
        pytest.param(Scene([OOZE], fps=3, seconds=7), None, id="quick look"),
        pytest.param(Scene([Disc(300, 180, 75, grows=(4, 12))], fps=1, seconds=18), None, id="1 a second"),
        pytest.param(Scene([OOZE], size=(192, 192), lens=170, roll=3), "coherent", id="round and stretched"),
        pytest.param(Scene([OOZE], pan=(30, -10), roll=-2, zoom=-0.03), "coherent", id="moving camera"),
        pytest.param(Scene([OOZE], tip=lambda s: 400 + 60 * np.sin(3 * s)), "coherent", id="instrument at work"),
        pytest.param(Scene([Disc(300, 180, 70, grows=(3, 63))], fps=2, seconds=70), None, id="a minute's ooze"),
        pytest.param(Scene([Disc(300, 180, 75, grows=(2, 2.6))]), "burst", id="burst"),
        pytest.param(Scene([replace(OOZE, drift=3)], seconds=11), "coherent", id="creeps once it has stopped"),
        pytest.param(Scene([Disc(300, 180, 420, grows=(1, 1.8))], fps=25, seconds=3), "burst", id="fills the view"),
    ],
)
def test_one_bleed_is_one_episode(report_of, scene, pattern):
    report = report_of(scene)
    (episode,) = report.episodes
    assert_describes(episode, scene.discs[0], scene, pattern)
    assert report.summary.pattern == pattern


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(Scene([Disc(300, 180, 90, shake=0.08)]), id="flickers"),
        pytest.param(Scene([Disc(300, 180, 90, shake=0.08)], fps=3, seconds=20), id="flickers in a quick look"),
        pytest.param(Scene([Disc(300, 180, 90, grows=(1, 3), visible=False)]), id="only the mask grows"),
        pytest.param(Scene([Disc(-90, 180, 80)], pan=(70, 0)), id="pans into view"),
        pytest.param(Scene([Disc(320, 180, 60)], zoom=0.2), id="comes closer"),
        pytest.param(Scene([Disc(300, 180, 60)], tip=lambda s: 100 + 90 * s), id="uncovered"),
        pytest.param(Scene([Disc(300, 180, 80)], cut_s=2), id="after a cut"),
        pytest.param(Scene([Disc(300, 180, 80)], dark=(2, 2.5)), id="when the view comes back"),
    ],
)
def test_a_still_pool_is_a_sighting_and_no_episode(report_of, scene):
    report = report_of(scene)
    assert report.episodes == []
    assert [sighting.pattern for sighting in report.sightings] == ["static" if scene.fps > 10 else None]


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(Scene([Disc(100, 180, 60, drift=60)]), id="dragged along"),
        pytest.param(Scene([Disc(440, 180, 80)], flap=lambda s: np.interp(s, (1, 4), (340, 540))), id="laid bare"),
        pytest.param(Scene([Disc(300, 180, 80)], smoke=lambda s: np.interp(s, (1, 4), (0.5, 0))), id="smoke clears"),
    ],
)
def test_a_still_pool_that_seems_to_change_is_at_most_possible(report_of, scene):
    report = report_of(scene)
    assert not any(episode.likely or "spreading" in episode.evidence for episode in report.episodes)
    assert (report.summary.bleeding_s, len(report.sightings)) == (0, 1)


@pytest.mark.parametrize(
    "discs",
    [
        pytest.param([Disc(160, 180, 60, grows=(1, 4)), Disc(470, 150, 80, grows=(2, 5))], id="two at once"),
        pytest.param([Disc(250, 180, 65, grows=(1, 4)), Disc(375, 180, 65, grows=(2, 5))], id="two that meet"),
        pytest.param([Disc(130, 180, 100), Disc(420, 180, 60, grows=(1, 4))], id="beside an old pool"),
        pytest.param([Disc(200, 180, 120), Disc(375, 180, 60, grows=(1, 4))], id="into an old pool"),
    ],
)
def test_an_episode_counts_only_its_own_blood(report_of, discs):
    scene, bleeds = Scene(discs, seconds=7, pan=(5, 0)), [disc for disc in discs if disc.grows]
    for episode, disc in zip(report_of(scene).episodes, bleeds, strict=True):
        assert_describes(episode, disc, scene, "coherent")
        assert episode.max_area_px == pytest.approx(disc.area(7), rel=0.12)
        assert episode.time_to_occupancy_s["0.01"] == pytest.approx(3 * 2304 / disc.area(7), abs=0.2)
        assert episode.time_to_occupancy_s["0.25"] is None
        assert episode.roi.width == pytest.approx(2 * disc.radius + 35, abs=20)


def test_a_surging_pool_is_unstable_and_may_outlast_its_growth(report_of):
    report = report_of(Scene([Disc(300, 180, 90, grows=(1, 5), shake=0.2)], fps=25, seconds=7))
    (episode,) = report.episodes
    assert episode.start_s == pytest.approx(1, abs=0.3) and episode.end_s >= 5
    assert (episode.source.x, episode.source.y) == pytest.approx((300, 180), abs=10)
    assert episode.pattern == report.summary.pattern == "unstable"


def test_a_small_burst_does_not_name_the_pattern_of_a_larger_sighting(report_of):
    report = report_of(Scene([Disc(180, 180, 120, grows=(0, 6), visible=False), Disc(500, 180, 45, grows=(2, 2.4))]))
    assert [one.pattern for one in (*report.episodes, *report.sightings)] == ["burst", "coherent"]


def test_a_long_pause_separates_two_bleeds_from_one_place(report_of):
    scene = Scene([Disc(300, 180, 50, grows=(1, 1.5)), Disc(300, 180, 90, grows=(7, 7.5))], seconds=11)
    first, second = report_of(scene).episodes
    assert (first.start_s, second.start_s) == pytest.approx((1, 7), abs=0.4)
    assert second.max_area_px == pytest.approx(np.pi * (90**2 - 50**2), rel=0.1)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda view: replace(view, blood=None) if view.frame % 4 else view, id="every fourth mask"),
        pytest.param(
            lambda view: replace(view, rgb=np.where(view.blood[..., None], np.uint8(BLOOD), np.uint8(TISSUE))),
            id="no texture",
        ),
        pytest.param(lambda view: replace(view, rgb=view.rgb[..., [1, 1, 1]].copy()), id="grey"),
        pytest.param(lambda view: replace(view, rgb=view.rgb[..., [1, 0, 2]].copy()), id="fluorescence"),
    ],
)
def test_a_bleed_is_found_in_sparse_input(report_of, change):
    scene = Scene([OOZE])
    views = list(map(change, scene.views()))
    scene.views = lambda: views
    (episode,) = report_of(scene).episodes
    assert (episode.start_s, episode.end_s) == pytest.approx(OOZE.grows, abs=0.6)


def test_the_summary_totals_time_and_blood(report_of):
    report = report_of(Scene([OOZE], dark=(0, 0.5)))
    full = OOZE.area(6) / (640 * 360)
    burden = full * (3 / 2 + 1.8)
    summary = report.summary
    assert (summary.bleeding_s, summary.blood_in_view_s) == pytest.approx((3, 4), abs=0.4)
    assert (summary.blood_burden, summary.mean_occupancy) == pytest.approx((burden, burden / 5.5), rel=0.04)


def test_totals_are_missing_where_blood_was_not_measured(report_of):
    scene = Scene([], seconds=1)
    views = [replace(view, blood=None) for view in scene.views()]
    scene.views = lambda: views
    assert set(report_of(scene).summary.model_dump(exclude={"time_to_occupancy_s"}).values()) == {None}


def test_the_nearest_instrument_is_named(report_of):
    (episode,) = report_of(Scene([OOZE], tip=lambda s: 420)).episodes
    assert episode.nearest_instrument.distance_px == pytest.approx(120, abs=15)


def test_a_chosen_time_range_counts_all_blood_and_has_its_source_in_its_first_frame(report_of):
    scene = Scene([OOZE, Disc(80, 100, 50)], pan=(20, 0))
    before, during, after = report_of(scene, time_ranges=[(0, 3), (2, 5), (5.5, 99)]).stretches
    assert (before.source.x, during.source.x) == pytest.approx((300, 340), abs=8)
    assert during.max_area_px == pytest.approx(np.pi * (75**2 + 50**2), rel=0.03)
    assert (during.pattern, after.pattern, after.source) == ("coherent", "static", None)


def test_a_chosen_time_range_is_described_though_no_episode_was_found_in_it(report_of):
    report = report_of(Scene([replace(OOZE, visible=False)]), time_ranges=[(1, 5)])
    (chosen,) = report.stretches
    assert report.episodes == []
    assert (chosen.pattern, chosen.source.x) == ("coherent", pytest.approx(300, abs=10))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return Scene([OOZE]).store(tmp_path_factory.mktemp("results"))


def test_the_command_describes_again_with_other_thresholds(results, tmp_path):
    options = ["--fresh=0.5", "--growth=0.2", "--sighting=0.05", "--stretch=0:01-0:04.5", f"--out={tmp_path}"]
    assert CliRunner().invoke(main, ["describe", str(results), *options]).exit_code == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["episodes"], report["settings"]["thresholds"]["growth"]) == ([], 0.2)
    assert report["sightings"][0]["start_s"] == pytest.approx(3.2, abs=0.15)
    assert [(one["start_s"], one["end_s"]) for one in report["stretches"]] == [(1, 4.5)]
    assert {"frames.csv", "episodes.csv", "report.pdf"} < {path.name for path in tmp_path.iterdir()}


def test_the_command_starts_from_the_stored_thresholds(results, tmp_path):
    shutil.copytree(results, tmp_path, dirs_exist_ok=True)
    for options in (["--sighting", "0.05"], ["--gap", "10"]):
        assert CliRunner().invoke(main, ["describe", str(tmp_path), *options]).exit_code == 0
    thresholds = json.loads((tmp_path / "report.json").read_text())["settings"]["thresholds"]
    assert (thresholds["sighting"], thresholds["gap_s"], thresholds["growth"]) == (0.05, 10, 0.006)


def test_the_command_says_what_a_store_of_the_first_release_lacks(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "releases/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = min(tmp_path.rglob("masks/about.json")).parents[1]
    result = CliRunner().invoke(main, ["describe", str(folder)])
    report = Report.model_validate_json((folder / "report.json").read_bytes())
    assert report.format == 2 and any(episode.likely for episode in report.episodes)
    assert "cell colours alone" in report.notices[0] and report.notices[0] in result.stderr


def test_a_stored_report_gives_the_same_pdf_again(results, tmp_path):
    def words():
        return [page.extract_text() for page in PdfReader(tmp_path / "report.pdf").pages]

    describe(results, tmp_path, time_ranges=[(1, 2)])
    before = words()
    (tmp_path / "report.pdf").unlink()
    redraw_pdf(results, tmp_path, Report.model_validate_json((tmp_path / "report.json").read_bytes()))
    assert words() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sighting", "2"], "--sighting: Input should be less than or equal to 1"),
        (["--pause", "nan"], "--pause"),
        (["--stretch", "5-2"], "does not end after it starts"),
        (["--stretch", "soon"], "is not a start and an end"),
        (["--stretch", "1:00-2:00"], "the case lasts 6 s"),
    ],
)
def test_the_command_refuses_bad_input_and_changes_nothing(results, options, message):
    result = CliRunner().invoke(main, ["describe", str(results), *options])
    assert result.exit_code != 0
    assert message in result.stderr
    assert [path.name for path in results.iterdir()] == ["masks"]
