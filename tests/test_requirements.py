import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_requirements_txt_follows_pyproject():
    wanted = PROJECT["dependencies"]
    assert (ROOT / "requirements.txt").read_text("utf-8").splitlines()[1:] == wanted, "run: python run.py requirements"


def test_every_dependency_has_an_upper_bound():
    wanted = [Requirement(line) for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["cluster"]]
    bounded = {each.name for each in wanted if any(clause.operator in ("<", "==") for clause in each.specifier)}
    assert {each.name for each in wanted} == bounded
