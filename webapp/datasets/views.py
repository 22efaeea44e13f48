"""The list of datasets, and the page of one."""

from collections import Counter
from typing import Any, get_args
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ml.classes import CLASSES
from ml.datasets.formats import READERS
from ml.datasets.options import Target
from webapp.core.pages import find, page_of, user_of
from webapp.core.queries import filtered
from webapp.datasets import albums
from webapp.datasets.api import DatasetFilter
from webapp.datasets.models import Dataset
from webapp.datasets.pages import CaseNames, ownership
from webapp.jobs.models import Kind

FRAMES_A_PAGE, EXPORTS_SHOWN = 18, 4


@require_safe
def datasets(request: HttpRequest) -> HttpResponse:
    rows = Dataset.objects.usable(request.user).select_related("job", "team").prefetch_related("shared_with")
    page = page_of(request, filtered(request, DatasetFilter, rows))
    context = {
        "page": page,
        "has_any": rows.exists(),
        "origins": Dataset.Origin.choices,
        "is_checking": any(row.job and row.job.is_active for row in page),
    }
    return render(request, "datasets/list.html", context)


@require_safe
def dataset(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, row = user_of(request), find(request, Dataset.objects.all(), pk)
    leaves, names = albums.leaves_of(row, user.team_id), CaseNames(user, row.case_ids())
    wanted = {key: request.GET.get(key, "") for key in ("case", "split", "showing")}
    page = page_of(request, albums.narrowed(leaves, **wanted), FRAMES_A_PAGE)
    exports = list(row.jobs.restrict(user).filter(kind=Kind.DATASET_EXPORT)[:EXPORTS_SHOWN])
    context = {
        "dataset": row,
        "found": row.findings,
        "classes": [(name, *_counts(row.findings, name)) for name in CLASSES],
        "page": page,
        "tiles": [(leaf, names(leaf.case)) for leaf in page],
        "browsed": len(leaves),
        "cases": [
            {"alias": alias, "name": names(alias), "frames": frames, "row": names.cases.get(alias)}
            for alias, frames in sorted(Counter(leaf.case for leaf in leaves).items(), key=lambda item: names(item[0]))
        ],
        "splits": sorted({leaf.split for leaf in leaves if leaf.split}),
        "wanted": wanted,
        "exports": exports,
        "is_exporting": any(job.is_active for job in exports),
        "formats": list(READERS),
        "labels": list(
            row.findings.get("labels", {}).items()
        ),  # a template would take a label called "items" for these
        "rules": list(row.options.get("labels", {}).items()),
        "meanings": get_args(Target),
    }
    return render(request, "datasets/dataset.html", context | ownership(user, row))


def _counts(found: dict[str, Any], name: str) -> tuple[int, int]:
    return found.get("labelled_frames", {}).get(name, 0), found.get("frames_showing", {}).get(name, 0)
