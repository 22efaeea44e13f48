import subprocess
import sys

import pytest

from ml import files
from ml.files import staged

KILLED = """
import os, pathlib, sys
from ml.files import staged
with staged(pathlib.Path(sys.argv[1])) as scratch:
    (scratch / "overlay.mp4").write_text("half")
    os._exit(9)
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_failed_block_changes_nothing(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path) as scratch:
        (scratch / "a").write_text("new")
        raise KeyboardInterrupt
    assert (names(tmp_path), (tmp_path / "a").read_text()) == (["a"], "old")


def test_scratch_folders_are_removed_only_if_their_writer_died(tmp_path):
    with staged(tmp_path) as living:
        (living / "a").touch()
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False)
        assert len(names(tmp_path)) == 2
        files._clear_abandoned.cache_clear()  # as in a new process
        with staged(tmp_path) as scratch:
            (scratch / "b").touch()
    assert names(tmp_path) == ["a", "b"]
