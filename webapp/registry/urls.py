from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.registry import api, views

router = SimpleRouter()
router.register("recipes", api.RecipeViewSet, "recipe")
router.register("trainings", api.TrainingViewSet, "training")
router.register("evaluations", api.EvaluationViewSet, "evaluation")
router.register("models", api.ModelViewSet, "model")

endpoints = [*router.urls, api.EvaluationViewSet.file_route("evaluations", "evaluation")]
urlpatterns = [
    path("models/", views.model_list, name="models"),
    path("models/<uuid:pk>/", views.model_page, name="model"),
    path("models/comparisons/", views.comparison_list, name="comparisons"),
    path("models/comparisons/new/", views.new_comparison, name="new-comparison"),
    path("models/comparisons/<uuid:pk>/", views.comparison_page, name="comparison"),
]
