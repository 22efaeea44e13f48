import pytest
from click.testing import CliRunner

from tests.ml.segment.toy_model import toy_model
from tests.ml.sim2real.material import TINY, contents, labelled, stills
from trocar.cli import main


def trocar(command):
    return CliRunner().invoke(main, command.split())


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled(tmp_path / "set"), stills(tmp_path / "stills"), toy_model(tmp_path / "toy")
    (tmp_path / "tiny.toml").write_text(TINY)
    (tmp_path / "tip.stl").write_text("not a mesh")
    (tmp_path / "empty").mkdir()


def test_from_real_frames_to_a_translated_set_and_again_with_its_generator(tmp_path):
    assert trocar("synth --dataset set --count 3 --size 160x128 --out renders").output == "3 frames in renders\n"
    trained = trocar("cyclegan renders --footage stills --model toy --recipe tiny.toml --out run")
    assert trained.output.startswith("3 frames in run") and trained.output.endswith("0 dropped\n")
    assert trocar("cyclegan renders --generator run/generator.zip --out again").exit_code == 0
    assert contents(tmp_path / "again" / "translated") == contents(tmp_path / "run" / "translated")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("synth --mesh tip.stl", "tip.stl: no surface"),
        ("synth --size 20x20", "width"),
        ("synth --size large", "WIDTHxHEIGHT"),
        ("synth --footage empty", "empty: it holds no pictures"),
        ("synth --footage tiny.toml", "tiny.toml: it is not a video"),
        ("synth --video --dataset set", "its own tissue"),
        ("cyclegan set --footage stills", "not a rendered frame"),
        ("cyclegan set --recipe huge", "paper, small"),
        ("cyclegan set --generator toy", "not a generator"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(tmp_path, command, cause):
    result = trocar(f"{command} --out out")
    assert result.exit_code and cause in result.stderr
    assert not (tmp_path / "out").exists()
