"""However a case is cut, resumed or shared, the result is that of an unbroken run."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.analysis import pipeline, plan
from ml.analysis.machine import Machine
from ml.analysis.options import Options
from ml.analysis.pipeline import analyze, analyze_stretch, count_stretches
from ml.files import UNFINISHED
from tests.ml.analysis.cases import Results, operation, run
from tests.ml.fuzz import seeded_settings
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import save

RATE, SECONDS = 10, 24


class Stopped(Exception):
    pass


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Two parts, with a bleed from 10 to 14 s that spreads across the parts' join and the seam at 12 s."""
    folder, times = tmp_path_factory.mktemp("case"), np.arange(RATE * SECONDS) / RATE
    pictures = [operation(45 * np.clip((time - 10) / 4, 0, 1) ** 0.5, round(60 + 20 * np.sin(time))) for time in times]
    parts = [save(folder / "1.mp4", pictures[:110], rate=RATE), save(folder / "2.ts", pictures[110:], rate=RATE)]
    options = Options(models=(toy_model(folder / "toy"),))
    analyze(parts, folder / "unbroken", options)
    return parts, options, Results(folder / "unbroken")


@pytest.fixture
def begun(monkeypatch):
    """Cuts cases at 12 s, and lists the first frame of each stretch that is run."""
    monkeypatch.setattr(plan, "STRETCH_S", 12)
    firsts, run_stretch = [], pipeline.run_stretch

    def noting(plan, own, *rest):
        firsts.append(own[0])
        run_stretch(plan, own, *rest)

    monkeypatch.setattr(pipeline, "run_stretch", noting)
    return firsts


def assert_same(folder, unbroken):
    results = Results(folder)
    (episode,) = results.report["episodes"]
    assert episode["start_s"] < 12 < episode["end_s"]
    assert results.report == unbroken.report
    assert results.rows == unbroken.rows
    for (time, picture), (own_time, own) in zip(results.overlay(), unbroken.overlay(), strict=True):
        assert time == own_time and abs(picture.astype(int) - own).mean() < 4


def test_a_stopped_analysis_resumes_from_its_last_stretch(tmp_path, case, begun, monkeypatch):
    parts, options, unbroken = case
    noting = pipeline.run_stretch

    def fail_in_second(plan, own, *rest):
        if own[0]:
            raise Stopped
        noting(plan, own, *rest)

    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(pipeline, "run_stretch", fail_in_second)
        patch.setattr(pipeline, "find_machine", lambda *_: Machine(lanes=1, threads=1))
        analyze(parts, tmp_path, options)
    assert [path.name for path in tmp_path.iterdir()] == [UNFINISHED]
    analyze(parts, tmp_path, options)
    assert begun == [0, 120]
    assert not (tmp_path / UNFINISHED).exists()
    assert_same(tmp_path, unbroken)


def test_stretches_run_side_by_side(tmp_path, case, begun, monkeypatch):
    parts, options, unbroken = case
    monkeypatch.setattr(pipeline, "find_machine", lambda *_: Machine(lanes=2, threads=2))
    shares = []
    analyze(parts, tmp_path, options, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)
    assert_same(tmp_path, unbroken)


@seeded_settings(2)
@given(stretch_s=st.floats(7, 15))
def test_wherever_the_seams_fall(tmp_path_factory, case, monkeypatch, stretch_s):
    parts, options, unbroken = case
    monkeypatch.setattr(plan, "STRETCH_S", stretch_s)
    analyze(parts, out := tmp_path_factory.mktemp("out"), replace(options, overlay=False))
    assert len(list(out.glob("masks/*.npz"))) > 1
    assert (Results(out).rows, Results(out).report) == (unbroken.rows, unbroken.report)


def test_another_worker_does_a_stretch(tmp_path, case, begun):
    parts, options, unbroken = case
    assert count_stretches(parts, options, tmp_path / "work") == 2
    for _ in range(2):
        analyze_stretch(parts, options, tmp_path / "work", 1)
    analyze(parts, tmp_path / "out", options, work=tmp_path / "work")
    assert begun == [120, 0]
    assert_same(tmp_path / "out", unbroken)


def test_an_error_from_progress_stops_the_work(tmp_path, case):
    def cancel(_):
        raise Stopped

    with pytest.raises(Stopped):
        analyze(case[0], tmp_path / "out", case[1], work=tmp_path / "work", progress=cancel)
    assert not (tmp_path / "out").exists()
    assert [path.name for path in tmp_path.glob("work/*/*")] == ["plan"]


def test_checkpoints_of_another_recording_or_model_are_not_used(tmp_path, case):
    options, out = case[1], tmp_path / "out"
    areas = []
    for radius, models in [
        (20, options.models),
        (30, options.models),
        (30, (toy_model(tmp_path / "m", ["instrument"]),)),
    ]:
        analyze([save(tmp_path / "a.mp4", [operation(radius)])], out, Options(models), work=tmp_path / "work")
        areas += Results(out).column("blood_px")
    assert areas.pop() is None
    assert areas == pytest.approx([np.pi * 20**2, np.pi * 30**2], rel=0.1)


def test_a_shorter_case_leaves_none_of_a_longer_one(tmp_path, case, begun):
    for frames in (24, 2):
        run(save(tmp_path / "a.mp4", [operation()] * frames, rate=1), tmp_path / "out", models=case[1].models)
    assert [path.name for path in tmp_path.glob("out/masks/*.npz")] == ["stretch-00000.npz"]
