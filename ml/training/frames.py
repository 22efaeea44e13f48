"""The frames of a run: how often each is drawn, and their pixels, kept small and at hand."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from ml.datasets.images import read_image
from ml.datasets.sample import Labels, Sample
from ml.segment.card import InputSpec
from ml.segment.margins import find_content_area
from ml.training.recipe import Training

MOST_KEPT_BYTES = 2**31


class Frames:
    def __init__(self, samples: Sequence[Sample], spec: InputSpec, detail: float = 1) -> None:
        """`detail` keeps frames that much larger than the network's input, for views that zoom in."""
        self.samples, self.spec, self.detail = samples, spec, detail
        self.room = MOST_KEPT_BYTES
        self._kept: dict[int, tuple[np.ndarray, Labels]] = {}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[np.ndarray, Labels]:
        if index in self._kept:
            return self._kept[index]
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
            self._kept[index] = image, labels
        return image, labels

    def fill(self) -> None:
        """Reads as many as there is room for, so that forked loaders share them."""

        def read(index: int) -> None:
            if self.room > 0:
                self[index]

        with ThreadPoolExecutor() as threads:
            list(threads.map(read, range(len(self))))


def shares(samples: Sequence[Sample], training: Training) -> np.ndarray:
    """The share of all draws that each sample gets."""
    sizes = Counter(sample.case for sample in samples)
    weights = np.array(
        [sizes[s.case] ** -training.case_balance * training.source_weights.get(s.source, 1) for s in samples], float
    )
    return weights / weights.sum()
