"""Sets Trocar up in .venv, the first time and whenever its dependencies change, and runs it.

python run.py serve           any `trocar` command
python run.py test            the tests, with any of pytest's options
python run.py requirements    writes requirements.txt from pyproject.toml
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
MIN_PYTHON = (3, 11)


def install(extra: str) -> None:
    """Install Trocar into .venv if pyproject.toml has changed. A copy of that file records what is installed."""
    wanted, stamp = (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / f"installed{extra}.toml"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing Trocar into .venv. The first time takes a few minutes and about 6 GB.", flush=True)
    if not any(ENVIRONMENT.glob("installed*.toml")):
        venv.create(ENVIRONMENT, symlinks=os.name != "nt", with_pip=True)  # some Python builds do not work when copied
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extra}"], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def write_requirements() -> None:
    import tomllib  # imported late, so that an old Python reaches the version check

    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    lines = ["# Written from pyproject.toml by `python run.py requirements`.", *wanted]
    (ROOT / "requirements.txt").write_text("\n".join(lines) + "\n", "utf-8")


def main(arguments: "list[str]") -> None:
    if sys.version_info < MIN_PYTHON:
        sys.exit("Trocar needs Python 3.11 or newer.")
    if arguments == ["requirements"]:
        write_requirements()
        return
    if arguments[:1] == ["test"]:
        install("[dev]")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    else:
        install("")
        command = [str(PYTHON), "-m", "trocar", *arguments]
    if os.name == "nt":  # exec does not keep the console on Windows
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
