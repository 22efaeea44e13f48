"""An analysis that is split, resumed or shared gives the same result as an unbroken one."""

import gc
import os
from dataclasses import replace

import numpy as np
import pytest
from av.filter import Graph
from hypothesis import given
from hypothesis import strategies as st

from ml.analysis import pipeline, plan
from ml.analysis.checkpoints import Checkpoints
from ml.analysis.machine import Machine
from ml.analysis.options import Options
from ml.analysis.pipeline import analyze, analyze_chunk, count_chunks
from ml.files import UNFINISHED
from tests.ml.analysis.cases import Results, operation, pool, run, write_masks
from tests.ml.fuzz import seeded_settings
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import save

RATE, SECONDS = 10, 24


class Stopped(Exception):
    pass


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Return two parts, with a bleed from 10 to 14 s that spreads across the parts' join and the seam at 12 s."""
    folder, times = tmp_path_factory.mktemp("case"), np.arange(RATE * SECONDS) / RATE
    images = [operation(45 * np.clip((time - 10) / 4, 0, 1) ** 0.5, round(60 + 20 * np.sin(time))) for time in times]
    parts = [save(folder / "1.mp4", images[:110], rate=RATE), save(folder / "2.ts", images[110:], rate=RATE)]
    options = Options(models=(toy_model(folder / "toy"),))
    analyze(parts, folder / "unbroken", options)
    return parts, options, Results(folder / "unbroken")


@pytest.fixture
def started(monkeypatch):
    """Split cases at 12 s, and return the list of the first frame of each chunk that is run."""
    monkeypatch.setattr(plan, "CHUNK_S", 12)
    firsts, original = [], pipeline.run_chunk

    def record(plan, chunk, *rest):
        firsts.append(chunk[0])
        original(plan, chunk, *rest)

    monkeypatch.setattr(pipeline, "run_chunk", record)
    return firsts


def assert_same(folder, unbroken):
    results = Results(folder)
    (episode,) = results.report["episodes"]
    assert episode["start_s"] < 12 < episode["end_s"]
    assert results.report == unbroken.report
    assert results.rows == unbroken.rows
    for (time, image), (expected_time, expected) in zip(results.overlay(), unbroken.overlay(), strict=True):
        assert time == expected_time and abs(image.astype(int) - expected).mean() < 4


def test_a_stopped_analysis_resumes_from_its_last_chunk(tmp_path, case, started, monkeypatch):
    parts, options, unbroken = case
    record = pipeline.run_chunk

    def fail_in_second(plan, chunk, *rest):
        if chunk[0]:
            raise Stopped
        record(plan, chunk, *rest)

    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(pipeline, "run_chunk", fail_in_second)
        patch.setattr(pipeline, "find_machine", lambda *_: Machine(parallel_chunks=1, threads=1))
        analyze(parts, tmp_path, options)
    assert [path.name for path in tmp_path.iterdir()] == [UNFINISHED]
    analyze(parts, tmp_path, options)
    assert started == [0, 120]
    assert not (tmp_path / UNFINISHED).exists()
    assert_same(tmp_path, unbroken)


def test_chunks_run_in_parallel(tmp_path, case, started, monkeypatch):
    parts, options, unbroken = case
    monkeypatch.setattr(pipeline, "find_machine", lambda *_: Machine(parallel_chunks=2, threads=2))
    shares = []
    analyze(parts, tmp_path, options, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)
    assert_same(tmp_path, unbroken)


@seeded_settings(2)
@given(chunk_s=st.floats(7, 15))
def test_results_do_not_depend_on_the_seams(tmp_path_factory, case, monkeypatch, chunk_s):
    parts, options, unbroken = case
    monkeypatch.setattr(plan, "CHUNK_S", chunk_s)
    analyze(parts, out := tmp_path_factory.mktemp("out"), replace(options, overlay=False))
    assert len(list(out.glob("masks/*.npz"))) > 1
    assert (Results(out).rows, Results(out).report) == (unbroken.rows, unbroken.report)


def test_another_worker_runs_a_chunk(tmp_path, case, started):
    parts, options, unbroken = case
    assert count_chunks(parts, options, tmp_path / "work") == 2
    for _ in range(2):
        analyze_chunk(parts, options, tmp_path / "work", 1)
    analyze(parts, tmp_path / "out", options, work=tmp_path / "work")
    assert started == [120, 0]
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


def test_a_shorter_case_leaves_none_of_a_longer_one(tmp_path, case, started):
    for frames in (24, 2):
        run(save(tmp_path / "a.mp4", [operation()] * frames, rate=1), tmp_path / "out", models=case[1].models)
    assert [path.name for path in tmp_path.glob("out/masks/*.npz")] == ["stretch-00000.npz"]


def test_only_inputs_that_affect_a_chunk_invalidate_its_checkpoint(tmp_path):
    parts, masks = [save(tmp_path / "a.mp4", [operation()])], tmp_path / "masks"
    write_masks(masks / "blood", {0: pool(9).astype(np.uint8)})

    def folder(**options):
        return Checkpoints(tmp_path / "work", parts, Options(**options)).folder_of(0)

    folders = [folder(), folder(bench=True), folder(overlay=False), folder(quick=True), folder(masks=masks)]
    os.utime(masks / "blood/000000.png", (0, 0))  # drawn again, at the same size
    assert len({*folders, folder(masks=masks)}) == 6
    assert folder(title="Case 7") == folders[0]
    before = folder(masks=masks)
    (masks / "blood/.DS_Store").touch()
    assert folder(masks=masks) == before


def test_a_chunk_leaves_no_filter_graph_to_the_next(tmp_path, monkeypatch):
    alive, original = [], pipeline.run_chunk

    def counting(*arguments):
        alive.append(sum(type(each) is Graph for each in gc.get_objects()))
        original(*arguments)

    monkeypatch.setattr(plan, "CHUNK_S", 1)
    monkeypatch.setattr(pipeline, "run_chunk", counting)
    monkeypatch.setattr("ml.analysis.machine.MAX_PARALLEL_CHUNKS", 1)
    gc.disable()  # a long analysis makes so few objects that the collector seldom looks at old ones
    try:
        run(save(tmp_path / "1.mp4", [operation()] * 15, rate=5), tmp_path / "out", models=(toy_model(tmp_path / "m"),))
    finally:
        gc.enable()
    assert alive[1:] == [0, 0]
