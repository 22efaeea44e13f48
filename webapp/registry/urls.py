from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.registry import api
from webapp.registry.pages import comparisons, models

router = SimpleRouter()
router.register("recipes", api.RecipeViewSet, "recipe")
router.register("trainings", api.TrainingViewSet, "training")
router.register("evaluations", api.EvaluationViewSet, "evaluation")
router.register("models", api.ModelViewSet, "model")

endpoints = [*router.urls, api.EvaluationViewSet.file_route("evaluations", "evaluation")]
urlpatterns = [
    path("models/", models.models, name="models"),
    path("models/<uuid:pk>/", models.model, name="model"),
    path("models/comparisons/", comparisons.comparisons, name="comparisons"),
    path("models/comparisons/new/", comparisons.new_comparison, name="new-comparison"),
    path("models/comparisons/<uuid:pk>/", comparisons.comparison, name="comparison"),
]
