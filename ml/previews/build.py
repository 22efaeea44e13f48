"""Building of previews for a dataset, or for a comparison of models on the same frames."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from ml.datasets.images import read_image
from ml.datasets.sample import Labels, Sample, sample_evenly
from ml.previews.archive import FILE, LABELS, THUMBNAIL, ModelPreview, PreviewFrame, write_previews
from ml.previews.layers import draw_mask_layer, encode_thumbnail
from ml.progress import Progress
from ml.segment.bundle import Bundle
from ml.segment.engine import Engine
from ml.segment.selection import find_gpu, open_engine
from ml.segment.stills import segment_image
from ml.training.metrics import confusion

MAX_BROWSED_FRAMES, MAX_COMPARED_FRAMES = 1000, 200  # frames, spread evenly over a larger set

RenderedFrame = tuple[PreviewFrame, dict[str, bytes]]


def write_dataset_previews(samples: Sequence[Sample], out: Path, progress: Progress) -> None:
    """Write a preview archive of evenly spaced samples into the folder `out`."""
    write_previews(out / FILE, _render_frames(sample_evenly(samples, MAX_BROWSED_FRAMES), [], progress))


def write_comparison_previews(
    bundles: Sequence[Bundle], samples: Sequence[Sample], out: Path, progress: Progress
) -> None:
    """Write a preview archive of evenly spaced samples, with each model's masks, into the folder `out`."""
    device = find_gpu()
    engines = [open_engine(bundle, device) for bundle in bundles]
    write_previews(out / FILE, _render_frames(sample_evenly(samples, MAX_COMPARED_FRAMES), engines, progress))


def _render_frames(samples: Sequence[Sample], engines: Sequence[Engine], progress: Progress) -> Iterator[RenderedFrame]:
    """Yield each sample's preview frame and its files: the thumbnail, the labels and a layer for each model."""
    for number, sample in enumerate(samples):
        progress(number / len(samples))
        rgb, labels = read_image(sample.image), sample.read_labels()
        height, width = rgb.shape[:2]
        predicted = [segment_image(engine, rgb) for engine in engines]
        frame = PreviewFrame(
            key=str(number),
            name=sample.name,
            case=sample.case,
            split=sample.split,
            labelled=list(labels),
            showing=[name for name, plane in labels.items() if (plane == 1).any()],
            disagreement=_disagreement([{name: masks[name] for name in masks.keys() & labels} for masks in predicted]),
        )
        files = {THUMBNAIL: encode_thumbnail(rgb), LABELS: draw_mask_layer(labels, width, height)}
        for position, (engine, masks) in enumerate(zip(engines, predicted, strict=True), 1):
            dice = {name: confusion(mask, labels[name]).dice for name, mask in masks.items() if name in labels}
            prediction = ModelPreview(
                layer=f"model-{position}.png", dice=dice, seen=sample.case in engine.card.trained_cases
            )
            frame.models.append(prediction)
            files[prediction.layer] = draw_mask_layer(masks, width, height)
        yield frame, files


def _disagreement(predicted: Sequence[Labels]) -> float:
    """Return the largest fraction of pixels on which any two models differ, summed over classes."""
    pairs = combinations(predicted, 2)
    return max((sum(float(np.mean(a[name] != b[name])) for name in a.keys() & b) for a, b in pairs), default=0)
