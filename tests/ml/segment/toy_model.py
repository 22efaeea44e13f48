"""A test bundle whose ONNX model is a colour rule with predictable output. It needs no torch and no training."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ml.segment.bundle import CARD, ONNX_MODEL, WEIGHTS, open_bundle
from ml.segment.card import Card, InputSpec, NetworkSpec

# Weights of red, green and blue, and a bias. Instruments are blue-grey, blood is deep red, and a room is not reddish.
RULES = {"instrument": (-1, 0, 1, -10), "blood": (1, -2.5, 0, -15), "inside": (1, 0, -1, -10)}


def toy_model(folder, classes=("instrument", "blood"), inside=True, second_input=False, size=None):
    """Write and open the bundle. With `second_input`, it segments the previous frame instead of the current one."""
    nodes = [
        helper.make_node("Cast", ["previous" if second_input else "image"], ["float"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["float"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "masks_w", "masks_b"], ["logits"]),
        helper.make_node("Sigmoid", ["logits"], ["masks"]),
    ]
    rules = {"masks": [RULES[name] for name in classes]}
    if inside and not second_input:
        rules["inside"] = [RULES["inside"]]
        nodes += [
            helper.make_node("Conv", ["planes", "inside_w", "inside_b"], ["redness"]),
            helper.make_node("ReduceMean", ["redness"], ["mean"], axes=[1, 2, 3], keepdims=0),
            helper.make_node("Sigmoid", ["mean"], ["inside"]),
        ]
    constants = []
    for name, rule in rules.items():
        values = np.float32(rule) / 4
        constants.append(numpy_helper.from_array(values[:, :3, None, None].copy(), f"{name}_w"))
        constants.append(numpy_helper.from_array(values[:, 3].copy(), f"{name}_b"))
    inputs = ["image", "previous"][: 1 + second_input]
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info(name, TensorProto.UINT8, [None, None, None, 3]) for name in inputs],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in rules],
        constants,
    )
    card = Card(
        name=folder.name,
        classes=classes,
        network=NetworkSpec(kind="eugnet", second_input=True) if second_input else NetworkSpec(inside_head=inside),
        input=size or InputSpec(width=288, height=160),
    )
    folder.mkdir(parents=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (folder / ONNX_MODEL).write_bytes(model.SerializeToString())
    (folder / CARD).write_text(card.model_dump_json())
    (folder / WEIGHTS).write_bytes(b"")
    return open_bundle(folder)
