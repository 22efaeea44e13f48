from django.urls import path

from webapp.redactions.api import RedactionViewSet

view = RedactionViewSet.as_view
endpoints = [
    path("cases/<uuid:pk>/redactions/", view({"get": "show", "post": "edit"}), name="case-redactions"),
    path("cases/<uuid:pk>/redactions/check/", view({"post": "check"}), name="case-redactions-check"),
]
