from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.synthetic import api, views

router = SimpleRouter()
router.register("gan-recipes", api.GanRecipeViewSet, "gan-recipe")
router.register("renders", api.RenderViewSet, "render")
router.register("cyclegans", api.CycleganViewSet, "cyclegan")
router.register("translations", api.TranslationViewSet, "translation")
router.register("adaptations", api.AdaptationViewSet, "adaptation")
router.register("generators", api.GeneratorViewSet, "generator")

endpoints = router.urls
urlpatterns = [
    path("models/generators/", views.generator_list, name="generators"),
    path("models/generators/<uuid:pk>/", views.generator_page, name="generator"),
]
