"""Checks a bundle that comes from outside, so that a bad one is refused now and not in every analysis."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from ml.errors import BadInput
from ml.segment.bundle import CARD, ONNX_MODEL, WEIGHTS, Bundle
from ml.segment.engine import Segmenter

PATIENCE_S = 600


def vet(bundle: Bundle) -> None:
    _read_graph(bundle)
    segmenter, size = Segmenter(bundle, threads=1), bundle.card.input
    try:
        masks = segmenter(np.zeros((1, size.height, size.width, 3), np.uint8)).probabilities
        fits = all(mask.shape == (1, size.height, size.width) for mask in masks.values())
    except Exception:  # ONNX Runtime's errors share no base class
        fits = False
    if not fits:
        raise BadInput(f"{bundle.label}: {ONNX_MODEL} does not give the masks that its {CARD} describes")
    if bundle.read(WEIGHTS):  # without any, every worker runs the graph
        _compare_weights(bundle)


def _compare_weights(bundle: Bundle) -> None:
    """In a process of its own, so that torch never enters the site's."""
    command = [sys.executable, "-P", "-m", "ml.segment.agreement", str(bundle.path), bundle.label]
    try:
        fault = subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE_S).stdout.decode()
    except subprocess.SubprocessError:
        fault = f"{bundle.label}: the server could not run the network on its {CARD}, to compare it with its graph"
    if fault:
        raise BadInput(fault)


def _read_graph(bundle: Bundle) -> None:
    """ONNX Runtime would take a tensor from a file of the server's, and would run a loop for ever."""
    try:
        model = onnx.load_from_string(bundle.read(ONNX_MODEL))
    except DecodeError:
        raise BadInput(f"{bundle.label}: {ONNX_MODEL} is not a graph in ONNX's format") from None
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and part.data_location == onnx.TensorProto.EXTERNAL:
            raise BadInput(f"{bundle.label}: {ONNX_MODEL} keeps tensors in another file: export it as one file")
        if isinstance(part, onnx.NodeProto) and part.op_type == "Loop":
            raise BadInput(f"{bundle.label}: {ONNX_MODEL} has a loop, which might never end: export it by tracing")


def _parts(message: Message) -> Iterator[Message]:
    """At any depth: tensors also lie in nodes, subgraphs and functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from _parts(part)
