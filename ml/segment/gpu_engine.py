"""GPU inference in torch, with a fallback for when memory runs out, as it can beside a training run."""

import logging
import re
import threading

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ml.segment.bundle import Bundle
from ml.segment.engine import Engine, Prediction, Segmenter
from ml.segment.export import InferenceModel
from ml.segment.networks import load_network
from ml.view import Size


class DeviceSegmenter:
    """Runs a bundle in torch. Images are uploaded as bytes, then resized and segmented in half precision."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.card, self._device = bundle.card, torch.device(device)
        self._network = InferenceModel(load_network(bundle), bundle.card.input).eval().to(self._device)

    @torch.inference_mode()
    def predict(self, images: np.ndarray, previous: np.ndarray | None, size: Size) -> Prediction:
        inputs = [self._upload(batch, size) for batch in (images, previous) if batch is not None]
        with torch.autocast(self._device.type, torch.float16):
            outputs = self._network(*inputs)
        if any(output.isnan().any() for output in outputs):  # half precision overflowed, and NaN looks like no mask
            outputs = self._network(*inputs)
        masks, *inside = outputs
        maps = _resize_batch(masks.float(), (images.shape[2], images.shape[1])).cpu().numpy()
        probabilities = {name: maps[:, channel] for channel, name in enumerate(self.card.classes)}
        return Prediction(probabilities, inside[0].float().cpu().numpy() if inside else None)

    def _upload(self, batch: np.ndarray, size: Size) -> Tensor:
        """Copy a batch of images to the device and resize it there."""
        planes = torch.tensor(batch, device=self._device).permute(0, 3, 1, 2).float()
        return _resize_batch(planes, size).permute(0, 2, 3, 1)


def _resize_batch(batch: Tensor, size: Size) -> Tensor:
    if batch.shape[2:] == size[::-1]:
        return batch
    return F.interpolate(batch, size[::-1], mode="bilinear", antialias=size[0] < batch.shape[3])


log = logging.getLogger(__name__)

# Only torch's allocator raises OutOfMemoryError. The CUDA runtime, cuBLAS and cuDNN report it in a RuntimeError.
OUT_OF_MEMORY = re.compile(r"out of memory|STATUS_(\w+_)?ALLOC(ATION)?_FAILED|unable to find an engine")


def is_out_of_gpu_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or bool(OUT_OF_MEMORY.search(str(error)))


class FallbackSegmenter:
    """Runs batches on the GPU. When memory runs out, it steps down to single frames, and then to the CPU."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.card, self._bundle = bundle.card, bundle
        self._lock = threading.Lock()  # parallel chunks share an engine
        self._in_batches = True
        self._engine: Engine
        try:
            self._engine = DeviceSegmenter(bundle, device)
        except RuntimeError as error:
            if not is_out_of_gpu_memory(error):
                raise
            self._switch_to_cpu()

    def predict(self, images: np.ndarray, previous: np.ndarray | None, size: Size) -> Prediction:
        if len(images) > 1 and not self._in_batches:
            return self._predict_singly(images, previous, size)
        engine = self._engine
        try:
            return engine.predict(images, previous, size)
        except RuntimeError as error:
            if isinstance(engine, Segmenter) or not is_out_of_gpu_memory(error):
                raise
        # Retry outside the handler, whose traceback keeps the failed attempt's tensors alive.
        if len(images) > 1:
            log.info("segmenting one frame at a time, since the GPU has no memory for a batch")
            self._in_batches = False
        else:
            with self._lock:
                if self._engine is engine:
                    self._switch_to_cpu()
        return self.predict(images, previous, size)

    def _switch_to_cpu(self) -> None:
        log.info("segmenting on the CPU from here on, since the GPU is out of memory")
        self._engine, self._in_batches = Segmenter(self._bundle), False

    def _predict_singly(self, images: np.ndarray, previous: np.ndarray | None, size: Size) -> Prediction:
        predictions = [
            self.predict(images[n : n + 1], None if previous is None else previous[n : n + 1], size)
            for n in range(len(images))
        ]
        maps = {name: np.concatenate([each.probabilities[name] for each in predictions]) for name in self.card.classes}
        inside = [each.inside for each in predictions if each.inside is not None]
        return Prediction(maps, np.concatenate(inside) if inside else None)
