"""Joins the apps' URLs. Each app lists its pages in `urlpatterns` and its API in `endpoints`."""

from django.urls import include, path

from webapp.accounts import urls as accounts
from webapp.analyses import urls as analyses
from webapp.audit import urls as audit
from webapp.core import schema
from webapp.corrections import urls as corrections
from webapp.datasets import urls as datasets
from webapp.jobs import urls as jobs
from webapp.ops import urls as ops
from webapp.redactions import urls as redactions
from webapp.registry import urls as registry
from webapp.reviews import urls as reviews
from webapp.synthetic import urls as synthetic
from webapp.training import urls as training
from webapp.tus import urls as tus

APPS = [
    accounts,
    analyses,
    audit,
    corrections,
    datasets,
    jobs,
    ops,
    redactions,
    registry,
    reviews,
    synthetic,
    training,
    tus,
]
endpoints = [route for app in APPS for route in getattr(app, "endpoints", ())]

handler400 = "webapp.core.errors.bad_request"
handler404 = "webapp.core.errors.not_found"
handler500 = "webapp.core.errors.server_error"
urlpatterns = [
    *(route for app in APPS for route in getattr(app, "urlpatterns", ())),
    path("api/schema/", schema.SchemaView.as_view(), name="schema"),
    path("api/docs/", schema.reference, name="api-docs"),
    path("api/v1/", include((endpoints, "api"))),
]
