from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.accounts import api, views

router = SimpleRouter()
router.register("users", api.UserViewSet, "user")
router.register("teams", api.TeamsViewSet, "team")
router.register("tokens", api.TokenViewSet, "token")

endpoints = router.urls
urlpatterns = [
    path("login/", views.Login.as_view(), name="login"),
    path("logout/", login_not_required(LogoutView.as_view()), name="logout"),  # the session may have ended already
    path("setup/", views.create_first_admin, name="setup"),
    path("account/", views.account_page, name="account"),
    path("people/", views.user_list, name="people"),
    path("teams/", views.team_list, name="teams"),
    path("teams/<int:pk>/", views.team_page, name="team"),
]
