"""Building of previews for a dataset, or for a comparison of models on the same frames."""

import zipfile
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from ml.datasets.images import read_image
from ml.datasets.sample import Labels, Sample, sample_evenly
from ml.previews.archive import (
    FILE,
    INDEX,
    LABELS,
    THUMBNAIL,
    FrameList,
    ModelPreview,
    PreviewFrame,
    draw_mask_layer,
    encode_thumbnail,
)
from ml.progress import Progress
from ml.segment.bundle import Bundle
from ml.segment.engine import Engine
from ml.segment.selection import find_gpu, open_engine
from ml.segment.stills import segment_image
from ml.training.metrics import confusion

MAX_BROWSED_FRAMES, MAX_COMPARED_FRAMES = 1000, 200  # frames, spread evenly over a larger set


def write_dataset_previews(samples: Sequence[Sample], out: Path, progress: Progress) -> None:
    """Write a preview archive of evenly spaced samples into the folder `out`."""
    _write_archive(sample_evenly(samples, MAX_BROWSED_FRAMES), [], out, progress)


def write_comparison_previews(
    bundles: Sequence[Bundle], samples: Sequence[Sample], out: Path, progress: Progress
) -> None:
    """Write a preview archive of evenly spaced samples, with each model's masks, into the folder `out`."""
    device = find_gpu()
    engines = [open_engine(bundle, device) for bundle in bundles]
    _write_archive(sample_evenly(samples, MAX_COMPARED_FRAMES), engines, out, progress)


def _write_archive(samples: Sequence[Sample], engines: Sequence[Engine], out: Path, progress: Progress) -> None:
    index = []
    with zipfile.ZipFile(out / FILE, "w") as archive:
        for number, sample in enumerate(samples):
            progress(number / len(samples))
            index.append(_write_frame(archive, str(number), sample, engines))
        archive.writestr(INDEX, FrameList.dump_json(index), zipfile.ZIP_DEFLATED)


def _write_frame(archive: zipfile.ZipFile, key: str, sample: Sample, engines: Sequence[Engine]) -> PreviewFrame:
    """Write a sample's thumbnail, its labels and a layer for each model, and return its entry for the index."""
    rgb, labels = read_image(sample.image), sample.read_labels()
    height, width = rgb.shape[:2]
    archive.writestr(f"{key}/{THUMBNAIL}", encode_thumbnail(rgb))
    archive.writestr(f"{key}/{LABELS}", draw_mask_layer(labels, width, height))
    predicted, models = [segment_image(engine, rgb) for engine in engines], []
    for position, (engine, masks) in enumerate(zip(engines, predicted, strict=True), 1):
        layer = f"model-{position}.png"
        archive.writestr(f"{key}/{layer}", draw_mask_layer(masks, width, height))
        dice = {name: confusion(mask, labels[name]).dice for name, mask in masks.items() if name in labels}
        models.append(ModelPreview(layer=layer, dice=dice, seen=sample.case in engine.card.trained_cases))
    return PreviewFrame(
        key=key,
        name=sample.name,
        case=sample.case,
        split=sample.split,
        labelled=list(labels),
        showing=[name for name, plane in labels.items() if (plane == 1).any()],
        models=models,
        disagreement=_disagreement([{name: masks[name] for name in masks.keys() & labels} for masks in predicted]),
    )


def _disagreement(predicted: Sequence[Labels]) -> float:
    """Return the largest fraction of pixels on which any two models differ, summed over classes."""
    pairs = combinations(predicted, 2)
    return max((sum(float(np.mean(a[name] != b[name])) for name in a.keys() & b) for a, b in pairs), default=0)
