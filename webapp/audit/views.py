from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.accounts.models import User
from webapp.audit.api import EntryFilter
from webapp.audit.models import Action, Entry
from webapp.cases.models import Case
from webapp.datasets.models import Dataset
from webapp.pages import for_admins, page_of, user_of
from webapp.queries import filtered
from webapp.registry.models import ModelVersion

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
    case: Case | None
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
    cases = Case.objects.restrict(user).prefetch_related("parts").in_bulk({entry.case for entry in entries} - {None})
    labels = {}
    for entry in entries:
        with suppress(ValueError):
            labels[str(UUID(entry.object_id))] = entry.object_id[:8]
    for rows in (Dataset.objects, ModelVersion.objects):
        labels |= {str(pk): name for pk, name in rows.usable(user).filter(pk__in=labels).values_list("pk", "name")}
    return [Line(entry, cases.get(entry.case), labels.get(entry.object_id, entry.object_id)) for entry in entries]
