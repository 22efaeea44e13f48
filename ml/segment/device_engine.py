"""Runs a bundle's weights in torch, which is how a GPU is used."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ml.segment.bundle import Bundle
from ml.segment.engine import Prediction
from ml.segment.export import InferenceModel
from ml.segment.networks import restore
from ml.view import Size


class DeviceSegmenter:
    """Runs a bundle in torch. Images are uploaded as bytes, then resized and segmented in half precision."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.card, self._device = bundle.card, torch.device(device)
        self._network = InferenceModel(restore(bundle), bundle.card.input).eval().to(self._device)

    @torch.inference_mode()
    def predict(self, images: np.ndarray, previous: np.ndarray | None, size: Size) -> Prediction:
        inputs = [self._upload(batch, size) for batch in (images, previous) if batch is not None]
        with torch.autocast(self._device.type, torch.float16):
            outputs = self._network(*inputs)
        if any(
            output.isnan().any() for output in outputs
        ):  # half precision overflowed; NaN would look like an empty mask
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
