import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_requirements_txt_follows_pyproject():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert (ROOT / "requirements.txt").read_text("utf-8").splitlines()[1:] == wanted, "run: python run.py requirements"
