from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.datasets import api, views

router = SimpleRouter()
router.register("datasets", api.DatasetViewSet, "dataset")

endpoints = [*router.urls, api.DatasetViewSet.file_route("datasets", "dataset")]
urlpatterns = [
    path("datasets/", views.dataset_list, name="datasets"),
    path("datasets/<uuid:pk>/", views.dataset_page, name="dataset"),
]
