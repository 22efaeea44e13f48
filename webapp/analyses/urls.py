from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.analyses import api, views
from webapp.analyses.case_page import case_page

router = SimpleRouter()
router.register("cases", api.CaseViewSet, "case")

endpoints = router.urls
urlpatterns = [
    path("", views.case_list, name="cases"),
    path("cases/new/", views.new_case, name="new-case"),
    path("cases/<uuid:pk>/", case_page, name="case"),
]
