import os
import subprocess
import sys

from tests.webapp.material import labelled_zip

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
