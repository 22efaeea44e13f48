"""Caches a run's frames at the network's input size, and sets how often each is sampled."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from ml.datasets.images import read_image
from ml.datasets.sample import Labels, Sample
from ml.segment.card import InputSpec
from ml.training.recipe import Training
from ml.video.field import find_content_area

MAX_CACHE_BYTES = 2**31


class Frames:
    def __init__(self, samples: Sequence[Sample], spec: InputSpec, detail: float = 1) -> None:
        """Keep frames up to `detail` times larger than the network's input, for crops that zoom in."""
        self.samples, self.spec, self.detail = samples, spec, detail
        self.room = MAX_CACHE_BYTES
        self._cache: dict[int, tuple[np.ndarray, Labels]] = {}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[np.ndarray, Labels]:
        if index in self._cache:
            return self._cache[index]
        sample = self.samples[index]
        image = read_image(sample.image)
        window = find_content_area(image)
        image = image[window]
        size = self.spec.size_for(image.shape[1], image.shape[0])
        detail = min(self.detail, max(image.shape[1] / size[0], image.shape[0] / size[1], 1))
        width, height = (round(side * detail) for side in size)
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        labels = {
            name: cv2.resize(label[window], (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
            for name, label in sample.read_labels().items()
        }
        self.room -= image.nbytes + sum(label.nbytes for label in labels.values())
        if self.room >= 0:
            self._cache[index] = image, labels
        return image, labels

    def fill(self) -> None:
        """Fill the cache now, so that forked loader processes share it."""

        def read(index: int) -> None:
            if self.room > 0:
                self[index]

        with ThreadPoolExecutor() as threads:
            list(threads.map(read, range(len(self))))


def shares(samples: Sequence[Sample], training: Training) -> np.ndarray:
    """Return each sample's sampling probability."""
    sizes = Counter(sample.case for sample in samples)
    weights = np.array(
        [sizes[s.case] ** -training.case_balance * training.source_weights.get(s.source, 1) for s in samples], float
    )
    return weights / weights.sum()
