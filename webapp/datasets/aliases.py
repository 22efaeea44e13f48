"""Aliases for cases, used wherever a case's name, which may be a patient's, must not appear."""

import hmac
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any
from uuid import UUID

from ml.segment.bundle import open_bundle
from webapp.accounts.models import User
from webapp.datasets.models import AliasKey

DIGITS = 12
ALIAS = re.compile(rf"case-[0-9a-f]{{{DIGITS}}}")
SYNTHETIC = re.compile(r"synthetic-[0-9a-f]{8}")

Aliases = Callable[[str], str]


def alias_of(case: UUID | str) -> str:
    """Return the alias of one of the site's cases: its only name in datasets, exports and model cards."""
    return f"case-{UUID(str(case)).hex[:DIGITS]}"


def alias_function(team: int, alias_key: AliasKey | None = None) -> Aliases:
    """Return a function that maps the case names in a team's datasets to the aliases that other teams see.

    A name has the same alias in all the team's datasets and cards, so that an evaluation can still tell that a model
    was trained on a case.
    """
    key = (alias_key or AliasKey.objects.get_or_create(team_id=team)[0]).key.encode()

    def alias(name: str) -> str:
        if name in _default_model_case_names() or ALIAS.fullmatch(name) or SYNTHETIC.fullmatch(name):
            return name
        kind = "synthetic" if name.startswith("synthetic-") else "case"
        return f"{kind}-{hmac.new(key, name.encode(), 'sha256').hexdigest()[:DIGITS]}"

    return alias


def with_aliases(card: dict[str, Any], alias: Aliases) -> dict[str, Any]:
    """Return a model's or generator's card with `alias` applied to its case names."""
    return card | {key: sorted(map(alias, card[key])) for key in ("trained_cases", "validated_cases") if key in card}


@cache
def _default_model_case_names() -> set[str]:
    card = open_bundle().card
    return {*card.trained_cases, *card.validated_cases}


class CaseNames:
    """Replaces the aliases in a text with case names, for the cases that the user may see."""

    def __init__(self, user: User, cases: Iterable[UUID]) -> None:
        visible = user.team.case_set.filter(pk__in=set(cases)).prefetch_related("parts")
        self.cases = {alias_of(case.pk): case for case in visible}

    def __call__(self, text: str) -> str:
        return ALIAS.sub(lambda alias: self.cases[alias[0]].name if alias[0] in self.cases else alias[0], text)
