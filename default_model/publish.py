"""Writes the finished model with its card, which includes its scores on the test frames."""

import tomllib
from pathlib import Path
from typing import Any

from default_model.pack import pack
from ml.datasets.reading import open_dataset
from ml.files import staged
from ml.segment.bundle import CARD, Bundle, open_bundle
from ml.segment.card import Card
from ml.training.evaluation import evaluate

CREDIT = Path(__file__).with_name("card.toml")


def publish(model: Bundle, test_frames: Path, work: Path, out: Path) -> None:
    """Write the model to `out` as the package ships it."""
    card = model.card.model_dump() | tomllib.loads(CREDIT.read_text("utf-8"))
    with staged(out) as folder, open_dataset(test_frames) as samples:
        pack(model, folder)
        _write_card(card, folder)
        for name, scores in evaluate([open_bundle(folder)], samples, work / "test").models[0].classes.items():
            for group, found in {"test": scores, **{f"test/{s}": part for s, part in scores.sources.items()}}.items():
                card["scores"].setdefault(group, {})[name] = found.dice
        _write_card(card, folder)


def _write_card(card: dict[str, Any], folder: Path) -> None:
    (folder / CARD).write_text(Card.model_validate(card).model_dump_json(indent=2) + "\n", "utf-8")
