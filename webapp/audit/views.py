from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.audit.api import EntryFilter
from webapp.audit.models import Entry
from webapp.core.pages import for_admins, page_of, user_of
from webapp.core.queries import filtered
from webapp.core.signals import collect, find_names
from webapp.core.teams import User
from webapp.core.trail import Action

ENTRIES_A_PAGE = 50
KINDS = ("case", "job", "dataset", "model version", "user", "token")
TONES: dict[str, str] = {
    Action.DOWNLOADED: "info",
    Action.USED: "info",
    Action.CREATED: "good",
    Action.CHANGED: "accent",
    Action.DELETED: "error",
    Action.LOGIN_FAILED: "caution",
}


@dataclass(frozen=True)
class Line:
    """An entry in words. Names are looked up now, so a patient's is gone from here once their case is."""

    entry: Entry
    case_name: str | None
    label: str

    @property
    def tone(self) -> str:
        return TONES.get(self.entry.action, "")

    @property
    def place(self) -> str:
        """`api:case-list` is "case list", and `cases` is "cases page"."""
        api, _, name = self.entry.route.rpartition(":")
        return name.replace("-", " ") + ("" if api else " page")

    @property
    def remark(self) -> str:
        """What was done, where the action and the object do not say it all: "cancel" for `api:job-cancel`."""
        step = self.entry.route.partition("-")[2].replace("-", " ")
        return self.entry.detail or (step if self.entry.kind and step not in ("list", "detail") else "")


@for_admins
def audit(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    log = Entry.objects.restrict(user)
    page = page_of(request, filtered(request, EntryFilter, log), ENTRIES_A_PAGE)
    context = {
        "page": page,
        "lines": _lines(user, list(page)),
        "names": log.exclude(user="").order_by("user").values_list("user", flat=True).distinct(),  # leavers' too
        "deleted_teams": log.filter(team=None)
        .order_by("deleted_team")
        .values_list("deleted_team", flat=True)
        .distinct(),
        "actions": Action.choices,
        "kinds": KINDS,
        "given": request.GET,
    }
    return render(request, "audit/log.html", context)


def _lines(user: User, entries: Sequence[Entry]) -> list[Line]:
    labels = {}
    for entry in entries:
        with suppress(ValueError):
            labels[str(UUID(entry.object_id))] = entry.object_id[:8]
    ids = {*labels, *(str(entry.case) for entry in entries if entry.case)}
    names = {str(pk): name for found in collect(find_names, user=user, ids=ids) for pk, name in found.items()}
    labels |= names
    return [Line(entry, names.get(str(entry.case)), labels.get(entry.object_id, entry.object_id)) for entry in entries]
