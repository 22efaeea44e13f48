from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.audit.api import EntryFilter
from webapp.audit.models import Entry
from webapp.core.auditing import Action
from webapp.core.pages import admin_required, get_user, paginate
from webapp.core.queries import apply_filters
from webapp.core.signals import collect, find_names
from webapp.core.teams import User

PAGE_SIZE = 50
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
class EntryDisplay:
    """An entry as the page shows it. Names are looked up on each request, so they disappear with a deleted case."""

    entry: Entry
    case_name: str | None
    label: str

    @property
    def tone(self) -> str:
        """Return the CSS colour class for the entry's action."""
        return TONES.get(self.entry.action, "")

    @property
    def place(self) -> str:
        """The route in words: "case list" for `api:case-list`, and "cases page" for `cases`."""
        api, _, name = self.entry.route.rpartition(":")
        return name.replace("-", " ") + ("" if api else " page")

    @property
    def remark(self) -> str:
        """The entry's detail, or else the route's last part, such as "cancel" for `api:job-cancel`."""
        step = self.entry.route.partition("-")[2].replace("-", " ")
        return self.entry.detail or (step if self.entry.kind and step not in ("list", "detail") else "")


@admin_required
def audit_log_page(request: HttpRequest) -> HttpResponse:
    user = get_user(request)
    log = Entry.objects.restrict(user)
    page = paginate(request, apply_filters(request, EntryFilter, log), PAGE_SIZE)
    deleted_teams = log.filter(team=None).order_by("deleted_team").values_list("deleted_team", flat=True).distinct()
    context = {
        "page": page,
        "lines": _describe_entries(user, list(page)),
        "names": log.exclude(user="").order_by("user").values_list("user", flat=True).distinct(),  # removed users too
        "deleted_teams": deleted_teams,
        "actions": Action.choices,
        "kinds": KINDS,
        "given": request.GET,
    }
    return render(request, "audit/log.html", context)


def _describe_entries(user: User, entries: Sequence[Entry]) -> list[EntryDisplay]:
    labels = {}
    for entry in entries:
        with suppress(ValueError):
            labels[str(UUID(entry.object_id))] = entry.object_id[:8]
    ids = {*labels, *(str(entry.case) for entry in entries if entry.case)}
    names = {str(pk): name for found in collect(find_names, user=user, ids=ids) for pk, name in found.items()}
    labels |= names
    return [EntryDisplay(e, names.get(str(e.case)), labels.get(e.object_id, e.object_id)) for e in entries]
