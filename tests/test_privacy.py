import os
import subprocess
import sys

from tests.ml.segment.toy_model import toy_model

RUN_A_MODEL = """
import os, sys, ml
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
Segmenter(open_bundle(sys.argv[1]))
"""


def test_onnx_runtime_starts_no_telemetry(tmp_path):
    """Its telemetry would write a device id and a queue of events to the user's home folder."""
    (home := tmp_path / "home").mkdir()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    subprocess.run([sys.executable, "-c", RUN_A_MODEL, toy_model(tmp_path / "toy").path], env=environment, check=True)
    assert not list(home.iterdir())
