from django.urls import path

from webapp.redactions.api import RedactionViewSet

endpoints = [
    path(
        "cases/<uuid:pk>/redactions/", RedactionViewSet.as_view({"get": "show", "post": "edit"}), name="case-redactions"
    ),
    path(
        "cases/<uuid:pk>/redactions/check/", RedactionViewSet.as_view({"post": "check"}), name="case-redactions-check"
    ),
]
