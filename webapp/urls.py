from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from webapp.accounts import views as accounts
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

handler404 = "webapp.errors.not_found"
urlpatterns = [
    path("", cases.case_list, name="cases"),
    path("cases/<uuid:pk>/", cases.case_page, name="case"),
    path("login/", accounts.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/", accounts.setup, name="setup"),
    path("healthz", healthz, name="healthz"),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/", include(([*api.urls, job_file], "api"))),
]
