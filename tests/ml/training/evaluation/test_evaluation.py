import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from ml.datasets.reading import open_dataset
from ml.errors import BadInput
from ml.files import UNFINISHED
from ml.segment.bundle import CARD, open_bundle
from ml.segment.card import InputSpec
from ml.training.evaluation import RESULT, SHEET, evaluate, held_out
from ml.training.evaluation.result import Evaluation
from ml.training.evaluation.text import describe
from ml.training.evaluation.trial import ModelScorer
from tests.ml.segment.toy_model import toy_model
from trocar.cli import main

TISSUE, STEEL, BLOOD = (200, 130, 120), (110, 130, 190), (140, 10, 10)
CASES = ("a", "b", "c", "d")


def write_frame(folder, stem, left=16, missed=0, blood=None):
    """A steel bar of 8×32 px, labelled `missed` columns wider than it is drawn. `blood`: whether a pool is labelled."""
    picture = np.full((64, 128, 3), TISSUE, np.uint8)
    masks = {"instrument": np.zeros((64, 128), np.uint8)}
    picture[16:48, left : left + 8] = STEEL
    masks["instrument"][16:48, left : left + 8 + missed] = 255
    if blood is not None:
        picture[:16, 96:] = BLOOD
        masks["blood"] = np.zeros((64, 128), np.uint8)
        masks["blood"][:16, 96:] = 255 * blood
    for name, pixels in {"images": picture, **masks}.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name / f"{stem}.png")


def model(folder, sharp=True, trained_cases=("elsewhere",), validated_cases=(), **more):
    """The sharp one finds exactly what is drawn. The other sees the picture at a quarter of its width."""
    size = InputSpec(width=128 if sharp else 32, height=64, keep_shape=False)
    card = toy_model(folder, size=size, **more).card
    card = card.model_copy(update={"trained_cases": trained_cases, "validated_cases": validated_cases})
    (folder / CARD).write_text(card.model_dump_json())
    return open_bundle(folder)


def run(tmp_path, *bundles, **more):
    with open_dataset(tmp_path / "set") as samples:
        return evaluate(bundles, held_out(samples), tmp_path / "out", **more)


def command(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


@pytest.fixture
def four_cases(tmp_path):
    for number, case in enumerate(CASES):
        write_frame(tmp_path / "set", f"{case}__0", left=18 + 8 * number)


def test_scores_by_class_source_and_case(tmp_path):
    write_frame(tmp_path / "set/north", "a__0", blood=True)
    write_frame(tmp_path / "set/north", "b__0", missed=8, blood=False)
    write_frame(tmp_path / "set/south", "c__0")

    result = run(tmp_path, model(tmp_path / "m"))

    instrument, blood = result.models[0].classes.values()
    assert (instrument.frames, instrument.dice, instrument.iou) == (3, pytest.approx(6 / 7), 0.75)
    assert {name: group.dice for name, group in instrument.sources.items()} == {"north": 0.8, "south": 1}
    assert {name: group.iou for name, group in instrument.cases.items()} == {"a": 1, "b": 0.5, "c": 1}
    assert instrument.interval[0] < instrument.dice < instrument.interval[1]
    assert [frame.name for frame in instrument.worst] == ["north/images/b__0.png"]
    # Blood is unknown in the south, and false blood on a clean frame counts.
    assert (blood.frames, blood.dice, blood.interval) == (2, pytest.approx(2 / 3), None)
    assert (blood.cases["b"].dice, blood.cases["b"].false_share) == (None, 1 / 16)
    assert "none labelled, 6.25 % false" in describe(result)
    assert result.warnings == []
    assert result.models[0].ms_per_frame > 0
    assert Evaluation.model_validate_json((tmp_path / "out" / RESULT).read_bytes()) == result
    assert Image.open(tmp_path / "out" / SHEET).width > 640


def test_the_verdict_is_of_each_model_against_the_first(tmp_path, four_cases):
    sharp, blunt = model(tmp_path / "sharp"), model(tmp_path / "blunt", sharp=False)
    worse, same = run(tmp_path, sharp, blunt, sharp).comparisons
    (better,) = run(tmp_path, blunt, sharp).comparisons
    assert (worse.verdict, same.verdict, better.verdict) == ("worse", "unclear", "better")
    assert better.difference == -worse.difference > 0
    assert better.sentence.startswith("On instrument, sharp is better than blunt: Dice +")
    assert (same.model, same.difference) == ("sharp (2)", 0)


@pytest.mark.parametrize(
    ("seen", "verdict", "reason"),
    [(1, "better", "on 3 unseen cases"), (2, "unclear", "takes at least 3"), (4, "unclear", "used to train")],
)
def test_trained_cases_are_named_and_left_out_of_the_verdict(tmp_path, four_cases, seen, verdict, reason):
    result = run(tmp_path, model(tmp_path / "old", sharp=False), model(tmp_path / "new", trained_cases=CASES[:seen]))
    assert result.models[1].seen_cases == list(CASES[:seen])
    assert [warning.partition(" of the")[0] for warning in result.warnings] == [f"new was trained on {seen}"]
    assert (result.comparisons[0].verdict, result.comparisons[0].cases) == (verdict, 4 - seen)
    assert reason in result.comparisons[0].sentence


def test_many_frames_of_one_case_give_no_verdict(tmp_path):
    for number in range(8):
        write_frame(tmp_path / "set", f"a__{number}", left=18)
    (comparison,) = run(tmp_path, model(tmp_path / "old", sharp=False), model(tmp_path / "new")).comparisons
    assert comparison.difference > 0
    assert (comparison.verdict, comparison.interval) == ("unclear", None)


def test_one_case_does_not_fill_the_worst_frames(tmp_path):
    for number in range(14):
        write_frame(tmp_path / "set", f"a__{number}", missed=20)
    write_frame(tmp_path / "set", "b__0", missed=8)
    worst = run(tmp_path, model(tmp_path / "m")).models[0].classes["instrument"].worst
    assert [frame.case for frame in worst] == ["a"] * 11 + ["b"]


def test_a_model_of_an_unlabelled_class_gets_no_score(tmp_path, four_cases):
    blood_only = model(tmp_path / "red", classes=("blood",))
    with pytest.raises(BadInput, match="red finds only blood, which none of these frames labels"):
        run(tmp_path, blood_only)
    result = run(tmp_path, blood_only, model(tmp_path / "both"))
    assert (result.models[0].classes, result.comparisons, len(result.warnings)) == ({}, [], 1)


def test_a_stopped_evaluation_resumes_and_scores_mended_labels_again(tmp_path, four_cases, monkeypatch):
    def stop(done):
        if done == 0.75:
            raise InterruptedError

    bundle = model(tmp_path / "m")
    with pytest.raises(InterruptedError):
        run(tmp_path, bundle, progress=stop)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [UNFINISHED]
    (journal,) = (tmp_path / "out" / UNFINISHED).iterdir()
    journal.write_bytes(journal.read_bytes() + b'\n["cut off')
    write_frame(tmp_path / "set", "a__0", left=18, missed=8)
    scored, score = [], ModelScorer.score
    monkeypatch.setattr(ModelScorer, "score", lambda *arguments: scored.append(1) or score(*arguments))

    resumed = run(tmp_path, bundle, model(tmp_path / "other", sharp=False)).models[0].classes

    assert len(scored) == 2 + len(CASES)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {RESULT, SHEET}
    assert resumed == run(tmp_path, bundle).models[0].classes


def test_only_real_held_out_frames_are_scored_by_default(tmp_path):
    bundle = model(tmp_path / "m", validated_cases=("of-val",))
    write_frame(tmp_path / "set/test", "synthetic-1__0")
    with pytest.raises(BadInput, match="only synthetic"):
        run(tmp_path, bundle)
    for split in ("train", "val", "test"):
        write_frame(tmp_path / "set" / split, f"of-{split}__0")
        result = run(tmp_path, bundle)
        assert list(result.models[0].classes["instrument"].cases) == [f"of-{split}"]
        assert any("validated on 1" in warning for warning in result.warnings) == (split == "val")


def test_the_command_prints_scores_and_verdict_without_torch(tmp_path, four_cases):
    model(tmp_path / "old", sharp=False), model(tmp_path / "new", trained_cases=("a",))
    script = "import sys; sys.modules['torch'] = None; import ml.training.evaluation as e; e.find_gpu = lambda: None"
    arguments = ["evaluate", "set", "--model", "old", "--model", "new", "--out", "out"]
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{script}; from trocar.cli import main; main()", *arguments], cwd=tmp_path, text=True
    )
    rows = [line.split() for line in printed.splitlines()]
    assert [
        "new",
        "4",
        "1.000",
        "1.000",
        "to",
        "1.000",
        "1.000",
        "1.000",
        "+/-",
        "0.000",
        "1.000",
        "1.000",
        "1.000",
    ] in rows
    assert "new is better than old" in printed
    assert "Warning: new was trained on 1 of the cases that it is scored on (a)" in printed
    assert json.loads((tmp_path / "out" / RESULT).read_text())["frames"] == 4


@pytest.mark.parametrize(
    ("options", "message"), [(["--split", "test"], "no test split"), (["--model", "gone"], "gone: no such model")]
)
def test_the_command_names_what_is_wrong(tmp_path, four_cases, options, message):
    result = command(tmp_path / "set", "--model", model(tmp_path / "m").path, "--out", tmp_path / "out", *options)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()
