import os
import subprocess
import sys

from click.testing import CliRunner

from tests.webapp.material import labelled_zip
from trocar.cli import main

TERMINATED_WHILE_CHECKING = """
import signal
from ml.datasets import check
from trocar.cli import main
check.check_dataset = lambda *arguments: signal.raise_signal(signal.SIGTERM)
main()
"""


def test_a_terminated_command_leaves_no_unpacked_frames(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", TERMINATED_WHILE_CHECKING, "dataset", "check", labelled_zip(tmp_path / "a.zip")]
    ended = subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch)}, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.strip()) == (1, "Aborted!")
    assert not list(scratch.iterdir())


def test_a_reader_that_stops_early_is_no_error_to_report():
    reading, writing = os.pipe()
    os.close(reading)  # as `head` does
    command = [sys.executable, "-m", "trocar", "remote", "list", "--help"]
    with os.fdopen(writing, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True).stderr == ""


def test_an_option_typed_as_a_filter_is_explained():
    arguments = ["remote", "export", "rows=episodes", "--csv", "a.csv"]
    assert "rows is not a filter" in CliRunner().invoke(main, arguments, env={"TROCAR_TOKEN": "a"}).stderr
