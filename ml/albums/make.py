"""Makes the album of a dataset, or of several models on the same frames."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from ml.albums.album import FILE, LABELS, PICTURE, Attempt, Leaf, write_album
from ml.albums.layers import layer, small_picture
from ml.datasets.images import read_image
from ml.datasets.sample import Labels, Sample, spread
from ml.progress import Progress
from ml.segment.bundle import Bundle
from ml.segment.choice import find_gpu, open_engine
from ml.segment.engine import Engine
from ml.segment.stills import segment_still
from ml.training.metrics import confusion

MOST_BROWSED, MOST_COMPARED = 1000, 200  # frames, spread evenly over a larger set

Page = tuple[Leaf, dict[str, bytes]]


def dataset_album(samples: Sequence[Sample], out: Path, progress: Progress) -> None:
    write_album(out / FILE, _pages(spread(samples, MOST_BROWSED), [], progress))


def comparison_album(bundles: Sequence[Bundle], samples: Sequence[Sample], out: Path, progress: Progress) -> None:
    device = find_gpu()
    engines = [open_engine(bundle, device) for bundle in bundles]
    write_album(out / FILE, _pages(spread(samples, MOST_COMPARED), engines, progress))


def _pages(samples: Sequence[Sample], engines: Sequence[Engine], progress: Progress) -> Iterator[Page]:
    for number, sample in enumerate(samples):
        progress(number / len(samples))
        rgb, labels = read_image(sample.image), sample.read_labels()
        height, width = rgb.shape[:2]
        found = [segment_still(engine, rgb) for engine in engines]
        leaf = Leaf(
            key=str(number),
            name=sample.name,
            case=sample.case,
            split=sample.split,
            labelled=list(labels),
            showing=[name for name, plane in labels.items() if (plane == 1).any()],
            disagreement=_disagreement([{name: masks[name] for name in masks.keys() & labels} for masks in found]),
        )
        files = {PICTURE: small_picture(rgb), LABELS: layer(labels, width, height)}
        for place, (engine, masks) in enumerate(zip(engines, found, strict=True), 1):
            dice = {name: confusion(mask, labels[name]).dice for name, mask in masks.items() if name in labels}
            attempt = Attempt(layer=f"model-{place}.png", dice=dice, seen=sample.case in engine.card.trained_cases)
            leaf.models.append(attempt)
            files[attempt.layer] = layer(masks, width, height)
        yield leaf, files


def _disagreement(found: Sequence[Labels]) -> float:
    pairs = combinations(found, 2)
    return max((sum(float(np.mean(a[name] != b[name])) for name in a.keys() & b) for a, b in pairs), default=0)
