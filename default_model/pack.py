"""Halves a bundle's size for the package, by storing its weights as float16. It still computes in float32."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors import numpy as safetensors

from ml.segment.bundle import ONNX_MODEL, WEIGHTS, Bundle

MIN_HALVED_SIZE = 4096  # values; smaller tensors hold the statistics and biases, whose range float16 may not span


def pack(bundle: Bundle, folder: Path) -> None:
    """Write the bundle's weights and ONNX model to `folder` in float16. The caller writes the card."""
    weights = safetensors.load(bundle.read(WEIGHTS))
    (folder / WEIGHTS).write_bytes(safetensors.save({name: _halved(values) for name, values in weights.items()}))
    model = onnx.load_from_string(bundle.read(ONNX_MODEL))
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if (halved := _halved(values)) is not values:
            # ONNX Runtime folds these casts away when it loads the graph.
            cast = helper.make_node("Cast", [f"{tensor.name}.half"], [tensor.name], to=onnx.TensorProto.FLOAT)
            tensor.CopyFrom(numpy_helper.from_array(halved, cast.input[0]))
            model.graph.node.insert(0, cast)
    (folder / ONNX_MODEL).write_bytes(model.SerializeToString())


def _halved(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float16) if values.dtype == np.float32 and values.size >= MIN_HALVED_SIZE else values
