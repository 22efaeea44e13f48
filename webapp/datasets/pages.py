"""What the pages of datasets, runs and models share."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from webapp.accounts.models import Shareable, Team, User
from webapp.datasets.aliases import ALIAS, alias_of


class CaseNames:
    """Turns aliases back into names, for the cases that the user may see."""

    def __init__(self, user: User, cases: Iterable[UUID]) -> None:
        visible = user.team.case_set.filter(pk__in=set(cases)).prefetch_related("parts")
        self.cases = {alias_of(case.pk): case for case in visible}

    def __call__(self, text: str) -> str:
        return ALIAS.sub(lambda alias: self.cases[alias[0]].name if alias[0] in self.cases else alias[0], text)


def ownership(user: User, row: Shareable) -> dict[str, Any]:
    """For the buttons that change a row, and for improve/share.html."""
    is_own = row.team_id == user.team_id
    shared = list(row.shared_with.order_by("name")) if is_own else []
    may_change = is_own and user.is_admin
    others = Team.objects.exclude(pk=user.team_id).order_by("name") if may_change else ()
    return {"is_own": is_own, "may_change": may_change, "shared_with": shared, "teams": others}
