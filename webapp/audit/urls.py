from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.audit import api, views

router = SimpleRouter()
router.register("audit", api.EntryViewSet, "audit")

endpoints = router.urls
urlpatterns = [path("audit/", views.audit_log_page, name="audit")]
