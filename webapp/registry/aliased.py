"""A model's bundle as another team gets it."""

from dataclasses import dataclass

from ml.segment.bundle import CARD, Bundle
from ml.segment.card import Card
from webapp.datasets.aliases import aliases, with_aliases
from webapp.registry.models import ModelVersion


@dataclass(frozen=True)
class _Recarded(Bundle):
    card_file: bytes

    def read(self, name: str) -> bytes:
        return self.card_file if name == CARD else super().read(name)


def aliased_bundle(model: ModelVersion) -> Bundle:
    """The same weights, under a card that names no case. If the card named any, its checksum is a new one."""
    card, bundle = with_aliases(model.card, aliases(model.team_id)), model.bundle
    if card == with_aliases(model.card, str):
        return bundle
    return _Recarded(bundle.path, model.name, Card.model_validate(card).model_dump_json(indent=2).encode())
