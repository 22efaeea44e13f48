"""Runs a bundle's weights in torch, which is how a GPU is used."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ml.segment.bundle import Bundle
from ml.segment.engine import Prediction
from ml.segment.export import Deployed
from ml.segment.networks import restore
from ml.view import Size


class DeviceSegmenter:
    """Pictures cross to the device as bytes, and are resized, normalised and segmented there in half precision."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.card, self._device = bundle.card, torch.device(device)
        self._network = Deployed(restore(bundle), bundle.card.input).eval().to(self._device)

    @torch.inference_mode()
    def predict(self, pictures: np.ndarray, previous: np.ndarray | None, size: Size) -> Prediction:
        inputs = [self._upload(batch, size) for batch in (pictures, previous) if batch is not None]
        with torch.autocast(self._device.type, torch.float16):
            outputs = self._network(*inputs)
        if any(output.isnan().any() for output in outputs):  # half precision overflowed, which would read as no mask
            outputs = self._network(*inputs)
        masks, *inside = outputs
        maps = _resized(masks.float(), (pictures.shape[2], pictures.shape[1])).cpu().numpy()
        probabilities = {name: maps[:, channel] for channel, name in enumerate(self.card.classes)}
        return Prediction(probabilities, inside[0].float().cpu().numpy() if inside else None)

    def _upload(self, batch: np.ndarray, size: Size) -> Tensor:
        planes = torch.tensor(batch, device=self._device).permute(0, 3, 1, 2).float()
        return _resized(planes, size).permute(0, 2, 3, 1)


def _resized(batch: Tensor, size: Size) -> Tensor:
    if batch.shape[2:] == size[::-1]:
        return batch
    return F.interpolate(batch, size[::-1], mode="bilinear", antialias=size[0] < batch.shape[3])
