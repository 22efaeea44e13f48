from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.corrections import api, views

router = SimpleRouter()
router.register("offers", api.SuggestionViewSet, "offer")
router.register("frames", api.FrameViewSet, "frame")

endpoints = [
    *router.urls,
    path("frames/<uuid:pk>/files/<str:name>", api.FrameViewSet.as_view({"get": "file"}), name="frame-file"),
]
urlpatterns = [
    path("correct/", views.correction_list, name="corrections"),
    path("correct/cases/<uuid:pk>/", views.case_frames_page, name="correct"),
    path("correct/frames/<uuid:pk>/", views.mask_editor_page, name="frame"),
]
