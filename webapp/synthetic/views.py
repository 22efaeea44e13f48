"""The generator list and generator detail pages."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from webapp.core.pages import get_or_404, get_user, paginate
from webapp.registry.views import card_context
from webapp.synthetic.models import Generator


@require_safe
def generator_list(request: HttpRequest) -> HttpResponse:
    rows = Generator.objects.usable(request.user).select_related("team").prefetch_related("shared_with")
    return render(request, "models/generators.html", {"page": paginate(request, rows)})


@require_safe
def generator_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_or_404(request, Generator.objects.all(), pk)
    return render(request, "models/generator.html", {"generator": row} | card_context(get_user(request), row))
