from django.urls import URLPattern, path
from rest_framework.routers import SimpleRouter

from webapp.reviews.api import CommentViewSet, ResultsViewSet, ReviewViewSet


def _case_path(route: str, name: str, **actions: str) -> URLPattern:
    return path(f"cases/<uuid:pk>/{route}", ResultsViewSet.as_view({**actions}), name=f"case-{name}")


router = SimpleRouter()
router.register("reviews", ReviewViewSet, "review")
router.register("comments", CommentViewSet, "comment")

endpoints = [
    *router.urls,
    _case_path("episodes/", "episodes", get="list"),
    _case_path("timeline/", "timeline", get="timeline"),
    _case_path("figures/", "figures", get="figures"),
    _case_path("key-frame/", "key-frame", get="key_frame"),
    _case_path("exports/<str:name>", "exports", get="export"),
    _case_path("clips/", "clips", post="clip"),
    _case_path("plain-copy/", "plain-copy", post="plain_copy"),
]
