from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.analyses import api, views

router = SimpleRouter()
router.register("cases", api.CaseViewSet, "case")

endpoints = router.urls
urlpatterns = [
    path("", views.case_list, name="cases"),
    path("cases/new/", views.new_case, name="new-case"),
    path("cases/<uuid:pk>/", views.case_page, name="case"),
]
