"""Joins the apps' URLs. Each app lists its pages in `urlpatterns` and its API in `endpoints`."""

from importlib import import_module
from importlib.util import find_spec

from django.conf import settings
from django.urls import include, path
from django.views.decorators.http import require_safe
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from webapp.core.schema import CachedGenerator

MODULES = [f"{app}.urls" for app in sorted(settings.INSTALLED_APPS) if app.startswith("webapp.")]
APPS = [import_module(name) for name in MODULES if find_spec(name)]
endpoints = [route for app in APPS for route in getattr(app, "endpoints", ())]

handler400 = "webapp.core.errors.bad_request"
handler404 = "webapp.core.errors.not_found"
handler500 = "webapp.core.errors.server_error"
urlpatterns = [
    *(route for app in APPS for route in getattr(app, "urlpatterns", ())),
    path("api/schema/", SpectacularAPIView.as_view(generator_class=CachedGenerator), name="schema"),
    path("api/docs/", require_safe(TemplateView.as_view(template_name="api/reference.html")), name="api-docs"),
    path("api/v1/", include((endpoints, "api"))),
]
