"""An image pool of earlier translations, so that a discriminator does not overfit to the latest ones."""

import torch
from numpy.random import Generator
from torch import Tensor, nn


def choose_pool_slots(rng: Generator, numbers: range, size: int) -> Tensor:
    """Return the pool slot to read and the slot to write for each image number.

    Slot `size` is the image itself. Once the pool is full, half of the images are swapped for earlier ones.
    """
    drawn = [min(int(rng.integers(2 * size)), size) for _ in numbers]
    return torch.tensor([(size, n) if n < size else (slot, slot) for n, slot in zip(numbers, drawn, strict=True)])


class Pool(nn.Module):
    """Keeps earlier translations, so that a discriminator does not overfit to the latest ones."""

    pictures: Tensor

    def __init__(self, size: int, crop: int) -> None:
        super().__init__()
        self.register_buffer("pictures", torch.zeros(size + 1, 4, crop, crop))

    def forward(self, batch: Tensor, slots: Tensor) -> Tensor:
        outputs = []
        for image, slot in zip(batch.split(1), slots, strict=True):
            self.pictures[-1:] = image
            outputs.append(self.pictures.index_select(0, slot[:1]))
            self.pictures.index_copy_(0, slot[1:], image)
        return torch.cat(outputs)
