from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from rest_framework.routers import SimpleRouter

from webapp import schema
from webapp.accounts import urls as accounts
from webapp.audit import urls as audit
from webapp.cases import views as cases
from webapp.cases.api import CaseViewSet
from webapp.datasets.api import DatasetViewSet
from webapp.jobs.api import JobViewSet, WorkerViewSet
from webapp.registry.api import EvaluationViewSet, ModelViewSet, RecipeViewSet, TrainingViewSet
from webapp.synthetic import api as synthetic


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


api = SimpleRouter()
api.register("cases", CaseViewSet, "case")
api.register("jobs", JobViewSet, "job")
api.register("workers", WorkerViewSet, "worker")
api.register("datasets", DatasetViewSet, "dataset")
api.register("recipes", RecipeViewSet, "recipe")
api.register("trainings", TrainingViewSet, "training")
api.register("evaluations", EvaluationViewSet, "evaluation")
api.register("models", ModelViewSet, "model")
api.register("renders", synthetic.RenderViewSet, "render")
api.register("cyclegans", synthetic.CycleganViewSet, "cyclegan")
api.register("translations", synthetic.TranslationViewSet, "translation")
api.register("adaptations", synthetic.AdaptationViewSet, "adaptation")
api.register("generators", synthetic.GeneratorViewSet, "generator")
job_file = path("jobs/<uuid:pk>/files/<path:name>", JobViewSet.as_view({"get": "file"}), name="job-file")

handler400 = "webapp.errors.bad_request"
handler404 = "webapp.errors.not_found"
handler500 = "webapp.errors.server_error"
urlpatterns = [
    path("", cases.case_list, name="cases"),
    path("cases/<uuid:pk>/", cases.case_page, name="case"),
    *accounts.urlpatterns,
    *audit.urlpatterns,
    path("healthz", healthz, name="healthz"),
    path("api/schema/", schema.SchemaView.as_view(), name="schema"),
    path("api/docs/", schema.reference, name="api-docs"),
    path("api/v1/", include(([*api.urls, *accounts.endpoints, *audit.endpoints, job_file], "api"))),
]
