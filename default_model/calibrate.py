"""Sets how sure the model must be to mark blood.

Training with miss costs and painted blood ranks pixels well, but leaves even odds far from the right place to cut.
The cut is found on the validation frames and moved into the weights, so that whoever runs the graph still cuts at 0.5.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from ml.datasets.images import read_image
from ml.datasets.sample import Sample
from ml.segment import networks
from ml.segment.bundle import Bundle, open_bundle
from ml.segment.engine import Segmenter
from ml.segment.export import write_bundle
from ml.segment.stills import predict_image

FOUND = 0.8  # of the blood
LAST_BIAS = "head.1.bias"  # of the light network


def calibrate(model: Bundle, samples: Iterable[Sample], out: Path) -> Bundle:
    """The model at the strictest cut that still finds that share of the validation frames' blood."""
    cut = strictest_cut(Segmenter(model), (sample for sample in samples if sample.split == "val"))
    network = networks.restore(model)
    with torch.no_grad():
        network.get_parameter(LAST_BIAS)[model.card.classes.index("blood")] -= np.log(cut / (1 - cut))
    write_bundle(network, model.card.model_copy(update={"scores": {}}), out)
    return open_bundle(out)


def strictest_cut(segmenter: Segmenter, samples: Iterable[Sample]) -> float:
    """Each source counts equally, or one bloody operation would outweigh ten others."""
    by_source = defaultdict(list)
    for sample in samples:
        if (blood := sample.read_labels()["blood"] == 1).any():
            found = predict_image(segmenter, read_image(sample.image)).probabilities["blood"][0]
            by_source[sample.source].append(found[blood])
    sources = [np.concatenate(frames) for frames in by_source.values()]
    weights = np.concatenate([np.full(len(pixels), 1 / len(pixels)) for pixels in sources])
    return float(np.quantile(np.concatenate(sources), 1 - FOUND, weights=weights, method="inverted_cdf"))
