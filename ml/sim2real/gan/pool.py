"""Earlier translations, which keep a discriminator from chasing only the latest."""

import torch
from numpy.random import Generator
from torch import Tensor, nn


def pool_places(rng: Generator, numbers: range, size: int) -> Tensor:
    """For each of a run's pictures, the place that is given out for it and the place that keeps it.

    Place `size` is the picture itself. Once the pool is full, half of the pictures are exchanged for earlier ones.
    """
    drawn = [min(int(rng.integers(2 * size)), size) for _ in numbers]
    return torch.tensor([(size, n) if n < size else (place, place) for n, place in zip(numbers, drawn, strict=True)])


class Pool(nn.Module):
    pictures: Tensor

    def __init__(self, size: int, crop: int) -> None:
        super().__init__()
        self.register_buffer("pictures", torch.zeros(size + 1, 4, crop, crop))

    def forward(self, batch: Tensor, places: Tensor) -> Tensor:
        given = []
        for picture, place in zip(batch.split(1), places, strict=True):
            self.pictures[-1:] = picture
            given.append(self.pictures.index_select(0, place[:1]))
            self.pictures.index_copy_(0, place[1:], picture)
        return torch.cat(given)
