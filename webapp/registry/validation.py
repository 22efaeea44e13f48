"""Validates an uploaded bundle, so that a bad one is refused once instead of failing in every analysis."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from ml.errors import BadInput
from ml.segment.bundle import CARD, ONNX_MODEL, WEIGHTS, Bundle
from ml.segment.engine import Segmenter

TIMEOUT_S = 600


def validate_bundle(bundle: Bundle) -> None:
    """Raise BadInput unless the bundle's ONNX model is safe to run and matches its card and weights."""
    _check_onnx_model(bundle)
    segmenter, size = Segmenter(bundle, threads=1), bundle.card.input
    try:
        masks = segmenter(np.zeros((1, size.height, size.width, 3), np.uint8)).probabilities
        fits = all(mask.shape == (1, size.height, size.width) for mask in masks.values())
    except Exception:  # ONNX Runtime's errors share no base class
        fits = False
    if not fits:
        raise BadInput(f"{bundle.label}: {ONNX_MODEL} does not give the masks that its {CARD} describes")
    if bundle.read(WEIGHTS):  # without weights, every worker runs the ONNX model
        _compare_weights(bundle)


def _compare_weights(bundle: Bundle) -> None:
    """Check that the weights and the ONNX model agree. Uses a subprocess, so that the site never imports torch."""
    command = [sys.executable, "-P", "-m", "ml.segment.agreement", str(bundle.path), bundle.label]
    try:
        error = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_S).stdout.decode()
    except subprocess.SubprocessError:
        error = f"{bundle.label}: the server could not run the network on its {CARD}, to compare it with its graph"
    if error:
        raise BadInput(error)


def _check_onnx_model(bundle: Bundle) -> None:
    """Refuse external tensors, which would be read from the server's files, and loops, which may never end."""
    try:
        model = onnx.load_from_string(bundle.read(ONNX_MODEL))
    except DecodeError:
        raise BadInput(f"{bundle.label}: {ONNX_MODEL} is not a graph in ONNX's format") from None
    for part in _walk(model):
        if isinstance(part, onnx.TensorProto) and part.data_location == onnx.TensorProto.EXTERNAL:
            raise BadInput(f"{bundle.label}: {ONNX_MODEL} keeps tensors in another file: export it as one file")
        if isinstance(part, onnx.NodeProto) and part.op_type == "Loop":
            raise BadInput(f"{bundle.label}: {ONNX_MODEL} has a loop, which might never end: export it by tracing")


def _walk(message: Message) -> Iterator[Message]:
    """Yield a protobuf message and all messages nested in it. Nodes, subgraphs and functions can hold tensors."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from _walk(part)
