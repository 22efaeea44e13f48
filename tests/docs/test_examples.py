"""Runs the manual's examples on rendered footage, except those that train, which take minutes."""

import csv
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from itertools import pairwise
from pathlib import Path

import av
import pytest
from click.testing import CliRunner

from tests.docs.manual import PAGES, ROOT, arguments, blocks, shell_lines
from tests.ml.segment.toy_model import toy_model
from tests.trocar.served import TROCAR, Served
from tests.webapp.material import labelled_zip
from trocar.cli import main

FAST_COMMANDS = {"analyze", "describe", "segment", "dataset"}
PAGES_NEEDING_A_SITE = {"api.md", "client.md"}  # tests/trocar runs the Python in api.md


def trocar(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)


def slow_down(video, target, factor):
    with av.open(video) as source, av.open(target, "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.pts, packet.dts, packet.stream = packet.pts * factor, packet.dts * factor, stream
            copy.mux(packet)
    return target


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Render a video with the README's own command, but shorter and smaller."""
    [words] = [words for line in shell_lines(ROOT / "README.md") if (words := arguments(line)) and words[0] == "synth"]
    with chdir(folder := tmp_path_factory.mktemp("film")):
        trocar(*words, "--seconds", 1.2, "--size", "224x128")
    return next(folder.rglob("*.mp4"))


@pytest.fixture(scope="module")
def results(film):
    """Analyse a case of two minutes, which the examples' times need."""
    trocar("analyze", slow_down(film, film.with_name("long.mp4"), 100), "--out", out := film.with_name("results"))
    return out


def create_input(word, film):
    """Create the input file or folder that an argument names."""
    path = Path(word)
    if path.exists() or not word.endswith((".mp4", ".zip", "/")):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mp4":
        shutil.copy(film, path)
    elif path.name == "model.zip":
        toy_model(path.with_suffix("")).write_zip(path)
    elif path.suffix == ".zip":
        labelled_zip(path)
    else:
        shutil.unpack_archive(labelled_zip(path.with_suffix(".zip"), masks="blood"), path)


def examples(page):
    commands = [words for line in shell_lines(page) if (words := arguments(line)) and words[0] in FAST_COMMANDS]
    return commands, [] if page.name in PAGES_NEEDING_A_SITE or page.parent == ROOT else blocks(page, "python")


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_that_need_no_site(page, film, results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands, snippets = examples(page)
    if snippets or any(words[0] == "describe" for words in commands):
        for name in ("results", "out"):
            shutil.copytree(results, name)
    for words in commands:
        for before, word in pairwise(words):
            if before != "--out":
                create_input(word, film)
        trocar(*words)
    for snippet in snippets:
        exec(snippet, {})


def test_a_study_is_ten_lines_and_its_rerun_repeats_nothing(film, tmp_path):
    page = ROOT / "docs" / "client.md"
    [study] = blocks(page, "python")
    assert len(study.splitlines()) <= 10
    (tmp_path / "videos").mkdir()
    for factor in (1, 2):
        slow_down(film, tmp_path / "videos" / f"Jane Doe {factor}.mp4", factor)
    site = Served(tmp_path)
    site.add_admin()
    environment = os.environ | {"TROCAR_URL": site.url, "TROCAR_TOKEN": site.token}

    def run(*command):
        """Run a command, and return everything that repeating its work would change."""
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
        created = [
            (entry["kind"], entry["object_id"])
            for entry in site.get("audit")["results"]
            if entry["action"] == "created"
        ]
        fetched = {path: path.stat().st_ctime_ns for path in tmp_path.glob("results/videos/*/*")}
        return created, site.get("jobs")["results"], fetched, (tmp_path / "cases.csv").read_text("utf-8-sig")

    with site:
        created, jobs, fetched, table = first = run(sys.executable, "-c", study)
        assert run(sys.executable, "-c", study) == first
        assert run(*TROCAR, *arguments(shell_lines(page)[0])) == first
    assert [kind for kind, _ in created].count("upload") == len(jobs) == 2 and len(fetched) == 4
    rows = [(row["file"], row["state"], row["model_version"]) for row in csv.DictReader(table.splitlines())]
    assert rows == [(f"videos/Jane Doe {n}.mp4", "succeeded", "1") for n in (1, 2)]
