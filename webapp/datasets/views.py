"""The dataset list and dataset detail pages."""

from collections import Counter
from typing import get_args
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ml.classes import CLASSES
from ml.datasets.formats import READERS
from ml.datasets.options import Target
from webapp.core.pages import get_or_404, get_user, paginate
from webapp.core.queries import apply_filters
from webapp.datasets import previews
from webapp.datasets.aliases import CaseNames
from webapp.datasets.api import DatasetFilter
from webapp.datasets.models import Dataset
from webapp.datasets.sharing import sharing_context
from webapp.jobs.models import Kind

FRAMES_PER_PAGE, MAX_EXPORTS_SHOWN = 18, 4


@require_safe
def dataset_list(request: HttpRequest) -> HttpResponse:
    rows = Dataset.objects.usable(request.user).select_related("job", "team").prefetch_related("shared_with")
    page = paginate(request, apply_filters(request, DatasetFilter, rows))
    context = {
        "page": page,
        "has_any": rows.exists(),
        "origins": Dataset.Origin.choices,
        "is_checking": any(row.job and row.job.is_active for row in page),
    }
    return render(request, "datasets/list.html", context)


@require_safe
def dataset_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, row = get_user(request), get_or_404(request, Dataset.objects.all(), pk)
    frames, names = previews.preview_frames(row, user.team_id), CaseNames(user, row.case_ids())
    query = {key: request.GET.get(key, "") for key in ("case", "split", "showing")}
    page = paginate(request, previews.filter_previews(frames, **query), FRAMES_PER_PAGE)
    exports = list(row.jobs.restrict(user).filter(kind=Kind.DATASET_EXPORT)[:MAX_EXPORTS_SHOWN])
    stats = row.findings
    labelled, showing = stats.get("labelled_frames", {}), stats.get("frames_showing", {})
    context = {
        "dataset": row,
        "found": stats,
        "classes": [(name, labelled.get(name, 0), showing.get(name, 0)) for name in CLASSES],
        "page": page,
        "tiles": [(frame, names(frame.case)) for frame in page],
        "browsed": len(frames),
        "cases": [
            {"alias": alias, "name": names(alias), "frames": count, "row": names.cases.get(alias)}
            for alias, count in sorted(Counter(frame.case for frame in frames).items(), key=lambda item: names(item[0]))
        ],
        "splits": sorted({frame.split for frame in frames if frame.split}),
        "wanted": query,
        "exports": exports,
        "is_exporting": any(job.is_active for job in exports),
        "formats": list(READERS),
        "labels": list(stats.get("labels", {}).items()),  # in a template, a label named "items" would hide `items`
        "rules": list(row.options.get("labels", {}).items()),
        "meanings": get_args(Target),
    }
    return render(request, "datasets/dataset.html", context | sharing_context(user, row))
