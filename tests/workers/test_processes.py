import os
import subprocess
import sys

CHILD = """
import os, threading
from workers import processes

exited = threading.Event()
processes.on_parent_exit(exited.set)
print(os.path.samestat(os.fstat(0), os.stat(os.devnull)), exited.is_set(), flush=True)
exited.wait()
"""


def test_the_child_waits_on_its_pipe_and_not_on_stdin():
    """On Windows, a read that blocks on stdin makes `import numpy` hang."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", CHILD]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as child:
        assert child.stdout.readline().split() == [b"True", b"False"]
        child.communicate(timeout=60)
    assert child.returncode == 0
