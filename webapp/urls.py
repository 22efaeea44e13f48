from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp import schema
from webapp.accounts import urls as accounts
from webapp.audit import urls as audit
from webapp.care import urls as care
from webapp.cases import urls as cases
from webapp.corrections import urls as corrections
from webapp.datasets import urls as datasets
from webapp.jobs.api import JobViewSet, WorkerViewSet
from webapp.redactions import urls as redactions
from webapp.registry import urls as registry
from webapp.reviews import urls as reviews
from webapp.synthetic import urls as synthetic
from webapp.tus import urls as tus


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


api = SimpleRouter()
api.register("jobs", JobViewSet, "job")
api.register("workers", WorkerViewSet, "worker")
job_file = path("jobs/<uuid:pk>/files/<path:name>", JobViewSet.as_view({"get": "file"}), name="job-file")

handler400 = "webapp.errors.bad_request"
handler404 = "webapp.errors.not_found"
handler500 = "webapp.errors.server_error"
urlpatterns = [
    *cases.urlpatterns,
    *reviews.urlpatterns,
    *accounts.urlpatterns,
    *audit.urlpatterns,
    *care.urlpatterns,
    *corrections.urlpatterns,
    *datasets.urlpatterns,
    *registry.urlpatterns,
    *synthetic.urlpatterns,
    path("healthz", healthz, name="healthz"),
    path("api/schema/", schema.SchemaView.as_view(), name="schema"),
    path("api/docs/", schema.reference, name="api-docs"),
    path(
        "api/v1/",
        include(
            (
                [
                    *api.urls,
                    *accounts.endpoints,
                    *audit.endpoints,
                    *care.endpoints,
                    *cases.endpoints,
                    *corrections.endpoints,
                    *datasets.endpoints,
                    *redactions.endpoints,
                    *registry.endpoints,
                    *reviews.endpoints,
                    *synthetic.endpoints,
                    *tus.endpoints,
                    job_file,
                ],
                "api",
            )
        ),
    ),
]
