"""Runs a bundle on pictures."""

from dataclasses import dataclass

import numpy as np
import onnxruntime

from ml.classes import ClassName
from ml.errors import BadInput
from ml.segment.bundle import GRAPH, Bundle


@dataclass(frozen=True)
class Prediction:
    probabilities: dict[ClassName, np.ndarray]  # batch, height, width; only the classes that the model knows
    inside: np.ndarray | None  # batch: the probability that the scope is in a body, if the model says


class Segmenter:
    def __init__(self, bundle: Bundle, threads: int = 0) -> None:
        self.card = bundle.card
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # decoding shares the cores
        graph = bundle.read(GRAPH)
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception:  # its errors share no base class
            raise BadInput(f"{bundle.label}: {GRAPH} is not a graph that ONNX Runtime can run") from None

    def __call__(self, images: np.ndarray, previous: np.ndarray | None = None) -> Prediction:
        """Takes uint8 RGB as batch, height, width, 3, at a size from `card.input.size_for`."""
        feed = {"image": images}
        if self.card.network.second_input:
            feed["previous"] = images if previous is None else previous
        masks, *inside = self._session.run(None, feed)
        return Prediction({name: masks[:, n] for n, name in enumerate(self.card.classes)}, inside[0] if inside else None)
