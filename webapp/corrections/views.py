"""The pages that list correction frames, and the mask editor."""

from uuid import UUID

from django.db.models import Count, Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ml.classes import CLASSES
from webapp.cases.models import Case
from webapp.core.pages import get_or_404, get_user, member_required, paginate
from webapp.core.queries import get_filters
from webapp.corrections import services
from webapp.corrections.api import DEFAULT_COUNT, MAX_COUNT
from webapp.corrections.models import Frame
from webapp.jobs.models import Kind
from webapp.reviews import findings
from webapp.reviews.search import CaseFilter

FRAMES_PER_PAGE = 30


@member_required
def correction_list(request: HttpRequest) -> HttpResponse:
    user, search = get_user(request), get_filters(request).get("search", "").strip()
    cases = Case.objects.restrict(user).annotate(begun=Exists(Frame.objects.filter(case=OuterRef("pk"))))
    cases = CaseFilter({"search": search}, cases).qs.order_by("-begun", "-created_at").prefetch_related("parts")
    page = paginate(request, cases)
    frames = Frame.objects.restrict(user)
    counts = frames.filter(case__in=list(page)).values("case").annotate(frames=Count("pk"), done=Count("correction"))
    by_case = {row["case"]: row for row in counts}
    context = {
        "page": page,
        "search": search,
        "rows": [(case, by_case.get(case.pk)) for case in page],
        "next": frames.filter(correction=None).first(),
        "dataset": services.writable_datasets(user).first(),
    }
    return render(request, "corrections/list.html", context)


@member_required
def case_frames_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    case = get_or_404(request, Case.objects.all(), pk)
    job = case.jobs.filter(kind=Kind.FRAMES, params__has_key="count").first()  # read before its frames, to miss none
    frames = case.frames.defer("masks")
    context = {
        "case": case,
        "page": paginate(request, frames, FRAMES_PER_PAGE),
        "done": frames.exclude(correction=None).count(),
        "next": frames.filter(correction=None).first(),
        "job": job,
        "is_analysed": findings.analyses(case).exists(),
        "count": DEFAULT_COUNT,
        "most": MAX_COUNT,
    }
    return render(request, "corrections/case.html", context)


@member_required
def mask_editor_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, frame = get_user(request), get_or_404(request, Frame.objects.select_related("case", "correction").all(), pk)
    order = dict(frame.case.frames.values_list("pk", "correction"))
    ids = list(order)
    index = ids.index(frame.pk)
    drawn = frame.correction.masks if frame.correction else CLASSES
    context = {
        "frame": frame,
        "place": index + 1,
        "total": len(ids),
        "previous": ids[index - 1] if index else None,
        "following": ids[index + 1] if ids[index + 1 :] else None,
        "next_to_do": next((each for each in ids[index + 1 :] + ids[:index] if not order[each]), None),
        "classes": [(name, name in drawn) for name in CLASSES],
        "datasets": services.writable_datasets(user, frame),
        "usual": services.default_dataset(user, frame),
        "new_dataset": services.unused_dataset_name(user),
    }
    return render(request, "corrections/editor.html", context)
