"""The inference interface, and its ONNX Runtime implementation."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from ml.classes import ClassName
from ml.errors import BadInput
from ml.segment.bundle import ONNX_MODEL, Bundle
from ml.segment.card import Card
from ml.view import Size

ROUNDING = 1e-4  # ONNX Runtime's sigmoid is an approximation, which can stray past 0 and 1


@dataclass(frozen=True)
class Prediction:
    probabilities: dict[ClassName, np.ndarray]  # batch, height, width; only the classes that the model knows
    inside: np.ndarray | None  # batch: the probability that the scope is inside a body, if predicted


class Engine(Protocol):
    card: Card

    def predict(self, images: np.ndarray, previous: np.ndarray | None, size: Size) -> Prediction:
        """Run the network on a uint8 RGB batch resized to `size`. Return probabilities at the original size."""


class Segmenter:
    """Runs a bundle's ONNX model on the CPU."""

    def __init__(self, bundle: Bundle, threads: int = 0) -> None:
        self.card, self._label = bundle.card, bundle.label
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # decoding shares the cores
        model = bundle.read(ONNX_MODEL)
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception:  # its errors share no base class
            raise BadInput(f"{bundle.label}: {ONNX_MODEL} is not a graph that ONNX Runtime can run") from None
        inputs = {each.name for each in self._session.get_inputs()}
        expected = {"image", "previous"} if self.card.network.second_input else {"image"}
        stated_channels = [side for side in self._session.get_outputs()[0].shape[1:2] if isinstance(side, int)]
        if inputs != expected or stated_channels not in ([], [len(self.card.classes)]):
            raise BadInput(f"{bundle.label}: the inputs or classes of {ONNX_MODEL} are not those on its card")
        blank = np.zeros((1, self.card.input.height, self.card.input.width, 3), np.uint8)
        try:
            self._session.run(None, dict.fromkeys(inputs, blank))
        except Exception as error:
            raise self._inference_error(blank, error) from None

    def __call__(self, images: np.ndarray, previous: np.ndarray | None = None) -> Prediction:
        """Run the model on uint8 RGB of shape (batch, height, width, 3), at a size from `card.input.size_for`."""
        feed = {"image": images}
        if self.card.network.second_input:
            feed["previous"] = images if previous is None else previous
        try:
            masks, *inside = outputs = self._session.run(None, feed)
        except InvalidArgument as error:  # other errors, such as out of memory, are not BadInput: keep checkpoints
            raise self._inference_error(images, error) from None
        shapes = [(len(images), len(self.card.classes), *images.shape[1:3])]
        shapes += [(len(images),)] * self.card.network.inside_head
        if [np.shape(output) for output in outputs] != shapes:
            raise BadInput(f"{self._label}: the outputs of {ONNX_MODEL} are not those on its card")
        if not all(output.min() >= -ROUNDING and output.max() <= 1 + ROUNDING for output in outputs):  # NaN too
            raise BadInput(f"{self._label}: {ONNX_MODEL} gives values that are not probabilities")
        probabilities = {name: masks[:, channel] for channel, name in enumerate(self.card.classes)}
        return Prediction(probabilities, inside[0] if inside else None)

    def predict(self, images: np.ndarray, previous: np.ndarray | None, size: Size) -> Prediction:
        prediction = self(_resize_batch(images, size), None if previous is None else _resize_batch(previous, size))
        original_size = images.shape[2], images.shape[1]
        resized = {name: _resize_batch(maps, original_size) for name, maps in prediction.probabilities.items()}
        return Prediction(resized, prediction.inside)

    def _inference_error(self, images: np.ndarray, error: Exception) -> BadInput:
        wanted = f"uint8 RGB of {images.shape[2]}×{images.shape[1]}"
        return BadInput(f"{self._label}: {ONNX_MODEL} does not run on {wanted}: {error}")


def _resize_batch(batch: np.ndarray, size: Size) -> np.ndarray:
    if batch.shape[2:0:-1] == size:
        return batch
    method = cv2.INTER_AREA if size[0] < batch.shape[2] else cv2.INTER_LINEAR
    return np.stack([cv2.resize(each, size, interpolation=method) for each in batch])
