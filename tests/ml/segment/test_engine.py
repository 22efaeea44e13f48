import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from ml.errors import BadInput
from ml.segment.bundle import ONNX_MODEL
from ml.segment.engine import Segmenter
from tests.ml.segment.toy_model import toy_model


def takes_floats(graph):
    graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT


def gives_logits(graph):
    graph.node[3].op_type = "Identity"


def gives_nan(graph):
    graph.initializer[1].CopyFrom(numpy_helper.from_array(np.float32([np.nan] * 2), "masks_b"))


def lacks_its_inside_head(graph):
    graph.output.pop()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (takes_floats, "does not run on uint8 RGB"),
        (gives_logits, "not probabilities"),
        (gives_nan, "not probabilities"),
        (lacks_its_inside_head, "not those on its card"),
    ],
)
def test_an_onnx_model_with_invalid_inputs_or_outputs_is_rejected(tmp_path, spoil, cause):
    bundle = toy_model(tmp_path / "toy")
    model = onnx.load(bundle.path / ONNX_MODEL)
    spoil(model.graph)
    onnx.save(model, bundle.path / ONNX_MODEL)
    with pytest.raises(BadInput, match=cause):
        Segmenter(bundle)(np.zeros((1, 32, 32, 3), np.uint8))


def test_a_system_error_is_not_reported_as_a_bad_model(tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    engine = Segmenter(toy_model(tmp_path / "toy"))
    monkeypatch.setattr("onnxruntime.InferenceSession.run", exhausted)
    with pytest.raises(MemoryError):
        engine(np.zeros((1, 32, 32, 3), np.uint8))
