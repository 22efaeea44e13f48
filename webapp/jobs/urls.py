from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.jobs import api, views

router = SimpleRouter()
router.register("jobs", api.JobViewSet, "job")
router.register("workers", api.WorkerViewSet, "worker")

endpoints = [
    *router.urls,
    path("jobs/<uuid:pk>/files/<path:name>", api.JobViewSet.as_view({"get": "file"}), name="job-file"),
]
urlpatterns = [
    path("jobs/", views.job_list, name="jobs"),
    path("jobs/<uuid:pk>/", views.job_page, name="job"),
    path("workers/", views.worker_list, name="workers"),
]
