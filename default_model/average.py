"""Models trained on from the same weights err in different places, and the mean of their weights errs less than any."""

from collections.abc import Sequence
from pathlib import Path

import torch

from ml.segment import networks
from ml.segment.bundle import Bundle, open_bundle
from ml.segment.export import write_bundle


def average(models: Sequence[Bundle], out: Path) -> Bundle:
    """It has the last one's card, less the scores."""
    restored = [networks.restore(model) for model in models]
    network, weights = restored[-1], [each.state_dict() for each in restored]
    for name, tensor in weights[-1].items():
        if tensor.is_floating_point():
            tensor.copy_(torch.stack([each[name] for each in weights]).mean(0))
    out.mkdir(parents=True, exist_ok=True)
    write_bundle(network.eval(), models[-1].card.model_copy(update={"scores": {}}), out)
    return open_bundle(out)
