"""Selection of the model for each class, and of the device that runs it."""

import ctypes
import logging
import sys
from collections.abc import Sequence

from ml.classes import ClassName
from ml.segment.bundle import WEIGHTS, Bundle, open_bundle
from ml.segment.engine import Engine, Segmenter

log = logging.getLogger(__name__)

CUDA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
GPU_REQUIREMENTS = "an NVIDIA Turing card (compute capability 7.5) or later, and driver 580 or later"  # of CUDA 13


def assign_classes(bundles: Sequence[Bundle]) -> list[tuple[Bundle, list[ClassName]]]:
    """Assign each class to the first model that predicts it. Models with no class left are dropped."""
    assigned: list[tuple[Bundle, list[ClassName]]] = []
    for bundle in bundles or [open_bundle()]:
        if classes := [name for name in bundle.card.classes if not any(name in given for _, given in assigned)]:
            assigned.append((bundle, classes))
    return assigned


def models_to_run(bundles: Sequence[Bundle], bench: bool) -> list[tuple[Bundle, list[ClassName]]]:
    """Return each model with its classes. Add the default model if one is needed to detect out-of-body frames."""
    assigned = assign_classes(bundles)
    if not bench and not any(bundle.card.network.inside_head for bundle, _ in assigned):
        assigned.append((open_bundle(), []))
    return assigned


def find_gpu() -> str | None:
    """Return the torch device of a GPU that passes a test computation, or None. Imports torch only with a driver."""
    try:
        ctypes.CDLL(CUDA_DRIVER)
    except OSError:
        log.info("working on the CPU, since no NVIDIA driver is installed")
        return None
    import torch

    if not torch.cuda.is_available():
        log.info(
            "working on the CPU, since torch %s finds no CUDA device: it needs %s", torch.__version__, GPU_REQUIREMENTS
        )
        return None
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:  # the card is full, or too old or too new for this torch
        log.info(
            "working on the CPU, since the CUDA device does not compute (torch needs %s): %s", GPU_REQUIREMENTS, error
        )
        return None
    log.info("working on %s in half precision, since CUDA is available", torch.cuda.get_device_name())
    return "cuda"


def open_engine(bundle: Bundle, device: str | None, threads: int = 0) -> Engine:
    """Return an inference engine for the bundle: torch on `device`, or else ONNX Runtime on the CPU."""
    if device is None or not bundle.read(WEIGHTS):  # a bundle may have only an ONNX model
        return Segmenter(bundle, threads)
    from ml.segment.gpu_engine import FallbackSegmenter

    return FallbackSegmenter(bundle, device)
