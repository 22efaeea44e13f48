"""Building of previews for a dataset, or for a comparison of models on the same frames."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from ml.albums.album import FILE, LABELS, PICTURE, Leaf, ModelPreview, write_previews
from ml.albums.layers import layer, small_picture
from ml.datasets.images import read_image
from ml.datasets.sample import Labels, Sample, spread
from ml.progress import Progress
from ml.segment.bundle import Bundle
from ml.segment.choice import find_gpu, open_engine
from ml.segment.engine import Engine
from ml.segment.stills import segment_still
from ml.training.metrics import confusion

MAX_BROWSED_FRAMES, MOST_COMPARED = 1000, 200  # frames, spread evenly over a larger set

RenderedFrame = tuple[Leaf, dict[str, bytes]]


def dataset_album(samples: Sequence[Sample], out: Path, progress: Progress) -> None:
    """Write a preview archive of evenly spaced samples into the folder `out`."""
    write_previews(out / FILE, _render_frames(spread(samples, MAX_BROWSED_FRAMES), [], progress))


def comparison_album(bundles: Sequence[Bundle], samples: Sequence[Sample], out: Path, progress: Progress) -> None:
    """Write a preview archive of evenly spaced samples, with each model's masks, into the folder `out`."""
    device = find_gpu()
    engines = [open_engine(bundle, device) for bundle in bundles]
    write_previews(out / FILE, _render_frames(spread(samples, MOST_COMPARED), engines, progress))


def _render_frames(samples: Sequence[Sample], engines: Sequence[Engine], progress: Progress) -> Iterator[RenderedFrame]:
    """Yield each sample's preview frame and its files: the thumbnail, the labels and a layer for each model."""
    for number, sample in enumerate(samples):
        progress(number / len(samples))
        rgb, labels = read_image(sample.image), sample.read_labels()
        height, width = rgb.shape[:2]
        predicted = [segment_still(engine, rgb) for engine in engines]
        frame = Leaf(
            key=str(number),
            name=sample.name,
            case=sample.case,
            split=sample.split,
            labelled=list(labels),
            showing=[name for name, plane in labels.items() if (plane == 1).any()],
            disagreement=_disagreement([{name: masks[name] for name in masks.keys() & labels} for masks in predicted]),
        )
        files = {PICTURE: small_picture(rgb), LABELS: layer(labels, width, height)}
        for position, (engine, masks) in enumerate(zip(engines, predicted, strict=True), 1):
            dice = {name: confusion(mask, labels[name]).dice for name, mask in masks.items() if name in labels}
            prediction = ModelPreview(
                layer=f"model-{position}.png", dice=dice, seen=sample.case in engine.card.trained_cases
            )
            frame.models.append(prediction)
            files[prediction.layer] = layer(masks, width, height)
        yield frame, files


def _disagreement(predicted: Sequence[Labels]) -> float:
    """Return the largest fraction of pixels on which any two models differ, summed over classes."""
    pairs = combinations(predicted, 2)
    return max((sum(float(np.mean(a[name] != b[name])) for name in a.keys() & b) for a, b in pairs), default=0)
