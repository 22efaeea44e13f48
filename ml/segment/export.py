"""Input preprocessing, and export of a trained network as a bundle."""

import copy
import io
import warnings
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn

from ml.segment.bundle import CARD, ONNX_MODEL, WEIGHTS
from ml.segment.card import Card, InputSpec
from ml.segment.levels import correct_levels
from ml.segment.networks.base import Network


def normalise(images: Tensor, spec: InputSpec) -> Tensor:
    """Convert uint8 RGB of shape (batch, height, width, 3) to the network's input tensor."""
    planes = images.permute(0, 3, 1, 2).float() / 255
    return standardise(correct_levels(planes) if spec.levels else planes, spec)


def standardise(planes: Tensor, spec: InputSpec) -> Tensor:
    """Apply the spec's mean and standard deviation to RGB from 0 to 1, of shape (batch, 3, height, width)."""
    mean, std = (torch.tensor(values, device=planes.device)[:, None, None] for values in (spec.mean, spec.std))
    return (planes - mean) / std


class InferenceModel(nn.Module):
    """Wraps a network with its preprocessing and sigmoid, so that it maps uint8 images to probabilities."""

    def __init__(self, network: Network, spec: InputSpec) -> None:
        super().__init__()
        self.network, self.spec = network, spec

    def forward(self, image: Tensor, previous: Tensor | None = None) -> tuple[Tensor, ...]:
        logits = self.network(normalise(image, self.spec), None if previous is None else normalise(previous, self.spec))
        return tuple(output.sigmoid() for output in (logits.masks, logits.inside) if output is not None)


def write_bundle(network: Network, card: Card, folder: Path) -> None:
    """Write the network's card, weights and ONNX model into `folder`."""
    network = copy.deepcopy(network).cpu().float().eval()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
    (folder / WEIGHTS).write_bytes(save({name: value.contiguous() for name, value in network.state_dict().items()}))
    (folder / ONNX_MODEL).write_bytes(_export_onnx(network, card))


def _export_onnx(network: Network, card: Card) -> bytes:
    """Return the network as an ONNX model with dynamic batch and image sizes."""
    inputs = ["image", "previous"] if card.network.second_input else ["image"]
    outputs = {"masks": {0: "batch", 2: "height", 3: "width"}}
    if card.network.inside_head:
        outputs["inside"] = {0: "batch"}
    example = torch.zeros(1, card.input.height, card.input.width, 3, dtype=torch.uint8)
    buffer = io.BytesIO()
    # The tracing exporter is ten times quicker than the symbolic one, and writes no source paths into the graph.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            InferenceModel(network, card.input).eval(),
            tuple(example.clone() for _ in inputs),
            buffer,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch", 1: "height", 2: "width"} for name in inputs} | outputs,
            opset_version=17,
            dynamo=False,
        )
    return buffer.getvalue()
