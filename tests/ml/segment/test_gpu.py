"""GPU failures, simulated on a CPU device."""

import logging
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ml.segment import gpu_engine, selection
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from ml.training.device import choose_device
from ml.video import decode
from tests.ml.video.drawn import BLOOD, STEEL, TISSUE, textured

SIZE = (64, 32)
FRAMES = np.stack([textured(colour, SIZE) for colour in (TISSUE, BLOOD, STEEL)])
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


def gpu_with_room_for(frames, monkeypatch, error=FULL):
    """Simulate a GPU with memory for `frames` frames (None: not even the weights). Return its batch sizes."""
    batches = []

    class Gpu:
        def __init__(self, bundle, device):
            if frames is None:
                raise error
            self.engine = Segmenter(bundle)

        def predict(self, pictures, previous, size):
            batches.append(len(pictures))
            if len(pictures) > frames:
                raise error
            return self.engine.predict(pictures, previous, size)

    monkeypatch.setattr(gpu_engine, "DeviceSegmenter", Gpu)
    return batches


@pytest.mark.parametrize(
    ("room", "error", "batches", "on_cpu"),
    [
        (3, FULL, [3, 3], False),
        (1, FULL, [3, 1, 1, 1, 1, 1, 1], False),
        (0, FULL, [3, 1], True),
        (0, RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), [3, 1], True),
        (None, RuntimeError("CUDA error: out of memory"), [], True),
    ],
)
def test_a_full_gpu_loses_no_frame(monkeypatch, caplog, room, error, batches, on_cpu):
    given, expected = gpu_with_room_for(room, monkeypatch, error), Segmenter(open_bundle()).predict(FRAMES, None, SIZE)
    with caplog.at_level(logging.INFO):
        engine = selection.open_engine(open_bundle(), "cuda")
        for found in (engine.predict(FRAMES, None, SIZE) for _ in range(2)):
            assert found.inside == pytest.approx(expected.inside, abs=1e-4)
            for name, maps in expected.probabilities.items():
                np.testing.assert_allclose(found.probabilities[name], maps, atol=1e-4)
    assert (given, "on the CPU" in caplog.text) == (batches, on_cpu)


def test_other_gpu_errors_are_raised(monkeypatch):
    gpu_with_room_for(0, monkeypatch, RuntimeError("CUDA error: an illegal memory access was encountered"))
    with pytest.raises(RuntimeError, match="illegal memory access"):
        selection.open_engine(open_bundle(), "cuda").predict(FRAMES, None, SIZE)


def test_training_rejects_a_gpu_that_analysis_rejects(monkeypatch, caplog):
    def ones(*args, **kwargs):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(selection.ctypes, "CDLL", lambda name: SimpleNamespace(mallopt=lambda *args: 1))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    with caplog.at_level(logging.INFO):
        assert choose_device().kind == "cpu"
    assert "compute capability 7.5" in caplog.text and "driver 580" in caplog.text


@pytest.mark.parametrize(("pixels", "said"), [("cuda", "decoding h264 with NVDEC"), ("yuv420p", "h264 on the CPU")])
def test_the_log_names_the_decoder_that_ran(caplog, pixels, said):
    with caplog.at_level(logging.INFO):
        decode._log_decoder(SimpleNamespace(name="h264", codec_context=SimpleNamespace(pix_fmt=pixels)))
    assert said in caplog.text
