"""What cases are called where their names, which may be a patient's, must not show."""

import hmac
import re
from collections.abc import Callable
from functools import cache
from typing import Any
from uuid import UUID

from ml.segment.bundle import open_bundle
from webapp.datasets.models import AliasKey

DIGITS = 12
ALIAS = re.compile(rf"case-[0-9a-f]{{{DIGITS}}}")
SYNTHETIC = re.compile(r"synthetic-[0-9a-f]{8}")

Aliases = Callable[[str], str]


def alias_of(case: UUID | str) -> str:
    """Of one of the site's cases: in datasets, exports and models' cards it has no other name."""
    return f"case-{UUID(str(case)).hex[:DIGITS]}"


def aliases(team: int, known: AliasKey | None = None) -> Aliases:
    """For the cases that a team's uploaded sets name, as other teams see them.

    A name has one alias in all the team's sets and cards, so scoring a model on a case that it knows is still noticed.
    """
    key = (known or AliasKey.objects.get_or_create(team_id=team)[0]).key.encode()

    def alias(name: str) -> str:
        if name in _public_names() or ALIAS.fullmatch(name) or SYNTHETIC.fullmatch(name):
            return name
        kind = "synthetic" if name.startswith("synthetic-") else "case"
        return f"{kind}-{hmac.new(key, name.encode(), 'sha256').hexdigest()[:DIGITS]}"

    return alias


def with_aliases(card: dict[str, Any], alias: Aliases) -> dict[str, Any]:
    """A model's or a generator's card."""
    return card | {key: sorted(map(alias, card[key])) for key in ("trained_cases", "validated_cases") if key in card}


@cache
def _public_names() -> set[str]:
    card = open_bundle().card
    return {*card.trained_cases, *card.validated_cases}
