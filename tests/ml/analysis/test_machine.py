"""Tests the GPU code path on a CPU device."""

import logging

import numpy as np
import pytest
import torch

from ml.analysis import machine
from ml.segment import selection
from ml.segment.bundle import open_bundle
from ml.segment.card import Card, InputSpec, NetworkSpec
from ml.segment.engine import Segmenter
from ml.segment.export import write_bundle
from ml.segment.networks import build
from tests.ml.analysis.cases import operation, run
from tests.ml.video.drawn import save

SMALL = InputSpec(width=64, height=32)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    torch.manual_seed(0)
    spec, folder = NetworkSpec(kind="eugnet", width=4, second_input=True), tmp_path_factory.mktemp("model")
    network = build(spec, 2).train()
    for _ in range(30):  # so that batch norm has statistics, and the masks are not flat
        network(torch.randn(2, 3, 32, 64) * 0.3, torch.randn(2, 3, 32, 64) * 0.3)
    write_bundle(network, Card(name="untrained", classes=("instrument", "blood"), network=spec, input=SMALL), folder)
    return open_bundle(folder)


def test_half_precision_on_a_device_agrees_with_onnx_runtime(bundle):
    images = np.stack([operation(radius) for radius in (0, 20, 40)])
    engines = Segmenter(bundle), selection.open_engine(bundle, "cpu")
    expected, found = (engine.predict(images, images[::-1].copy(), (64, 32)).probabilities for engine in engines)
    for name in expected:
        assert found[name].shape == images.shape[:3]
        assert abs(found[name] - expected[name]).mean() < 0.2 * expected[name].std()


def test_an_analysis_in_batches_agrees_and_logs_its_devices(tmp_path, bundle, monkeypatch, caplog):
    part = save(tmp_path / "a.mp4", [operation(4 * number) for number in range(machine.GPU_BATCH + 3)])
    monkeypatch.setattr(machine, "find_gpu", lambda: None)
    expected = run(part, tmp_path / "expected", models=(bundle,), bench=True)
    monkeypatch.setattr(machine, "find_gpu", lambda: "cpu")
    with caplog.at_level(logging.INFO):
        found = run(part, tmp_path / "found", models=(bundle,), bench=True)
    for name in ("instrument_occupancy", "blood_occupancy"):
        assert found.column(name) == pytest.approx(expected.column(name), abs=0.03)
    assert "NVDEC" in caplog.text and "NVENC" in caplog.text


@pytest.mark.parametrize(
    ("available", "computes", "device", "reason"),
    [(True, True, "cuda", "half precision"), (True, False, None, "does not compute"), (False, False, None, "no CUDA")],
)
def test_cuda_is_used_without_being_asked_for(monkeypatch, caplog, available, computes, device, reason):
    def ones(size, device):
        if not computes:
            raise RuntimeError("CUDA error: out of memory")
        return torch.zeros(size)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(selection.ctypes, "CDLL", lambda name: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "a GPU")
    with caplog.at_level(logging.INFO):
        assert selection.find_gpu() == device
    assert reason in caplog.text
