from django.urls import URLPattern, path
from rest_framework.routers import SimpleRouter

from webapp.reviews.api import CommentViewSet, ReviewViewSet
from webapp.reviews.results_api import ResultsViewSet


def _of_a_case(route: str, name: str, **actions: str) -> URLPattern:
    return path(f"cases/<uuid:pk>/{route}", ResultsViewSet.as_view({**actions}), name=f"case-{name}")


router = SimpleRouter()
router.register("reviews", ReviewViewSet, "review")
router.register("comments", CommentViewSet, "comment")

endpoints = [
    *router.urls,
    _of_a_case("episodes/", "episodes", get="list"),
    _of_a_case("timeline/", "timeline", get="timeline"),
    _of_a_case("figures/", "figures", get="figures"),
    _of_a_case("key-frame/", "key-frame", get="key_frame"),
    _of_a_case("exports/<str:name>", "exports", get="export"),
    _of_a_case("clips/", "clips", post="clip"),
    _of_a_case("plain-copy/", "plain-copy", post="plain_copy"),
]
