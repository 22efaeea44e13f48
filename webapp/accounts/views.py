"""Pages for logging in, creating the first admin, and managing users, teams and tokens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import BaseUserCreationForm, UsernameField
from django.contrib.auth.views import LoginView
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from webapp.accounts import services, throttling
from webapp.accounts.models import DEFAULT_TEAM, Team, Token, User, fold_name
from webapp.core import auditing
from webapp.core.pages import admin_required, get_user, site_admin_required

ROLES = {
    User.Role.VIEWER: "Watches cases and downloads results.",
    User.Role.MEMBER: "Also uploads, reviews, corrects and deletes cases.",
    User.Role.ADMIN: "Also trains and shares models, and manages people.",
}


class Login(LoginView):
    template_name = "accounts/login.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Log in, with a rate limit per IP address. The lockout alone would let one password be tried on every name."""
        if wait_s := throttling.check_rate_limit(f"logins at {request.META['REMOTE_ADDR']}", settings.LOGINS_A_MINUTE):
            return _too_many_requests(request, wait_s, "Too many logins have come from here. Try again in a minute.")
        return super().post(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_admin=services.has_admin(), **kwargs)


def get_lockout_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Return the name under which wrong passwords are counted, so that another spelling gets no more guesses."""
    name = (credentials or request.POST).get("username") or ""
    return user.username if (user := User.objects.named(name)) else fold_name(name)


def respond_locked_out(request: HttpRequest, response: HttpResponse, credentials: Any) -> HttpResponse:
    wait_s = int(settings.AXES_COOLOFF_TIME.total_seconds())
    advice = f"Wait {wait_s // 60} minutes, or ask an admin of your team to set a new password for you."
    return _too_many_requests(request, wait_s, f"The password was wrong too many times. {advice}")


def _too_many_requests(request: HttpRequest, wait_s: int, reason: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        response: HttpResponse = JsonResponse({"detail": reason}, status=429)
    else:
        response = render(request, "accounts/locked.html", {"why": reason}, status=429)
    response["Retry-After"] = wait_s
    return response


class SetupForm(BaseUserCreationForm):
    team_name = forms.CharField(label="Team", max_length=100, initial=DEFAULT_TEAM)

    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": UsernameField}

    def clean_username(self) -> str:
        if reason := services.get_username_error(self.cleaned_data["username"]):
            raise forms.ValidationError(reason)
        return self.cleaned_data["username"]


@login_not_required
@sensitive_post_parameters()
def create_first_admin(request: HttpRequest) -> HttpResponse:
    """Show the setup form. On a valid POST, create the site's first admin and their team, and log them in."""
    if not services.is_setup_allowed(request.GET.get("key", "")):
        return redirect("login")
    form = SetupForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    data = form.cleaned_data
    user = services.add_user(data["username"], data["team_name"], role=User.Role.ADMIN, password=data["password1"])
    login(request, user, backend=settings.AUTHENTICATION_BACKENDS[-1])
    return redirect("cases")


@require_safe
def account_page(request: HttpRequest) -> HttpResponse:
    tokens = Token.objects.restrict(request.user).filter(hashed__user=get_user(request)).select_related("hashed")
    return render(request, "accounts/account.html", {"tokens": tokens})


@admin_required
def user_list(request: HttpRequest) -> HttpResponse:
    return _render_people(request, get_user(request).team)


@site_admin_required
def team_list(request: HttpRequest) -> HttpResponse:
    admins = Q(users__role=User.Role.ADMIN, users__is_active=True)
    counted = Team.objects.annotate(people=Count("users"), admins=Count("users", filter=admins)).order_by("name")
    return render(request, "accounts/teams.html", {"teams": counted})


@site_admin_required
def team_page(request: HttpRequest, pk: int) -> HttpResponse:
    auditing.annotate(request, team := get_object_or_404(Team, pk=pk))
    return _render_people(request, team)


def _render_people(request: HttpRequest, team: Team) -> HttpResponse:
    people = User.objects.restrict(request.user).filter(team=team).order_by("-is_active", "username")
    context = {
        "team": team,
        "teams": Team.objects.order_by("name"),
        "people": people,
        "scripts": [
            user for user in people if user.is_active and not (user.has_usable_password() or user.is_superuser)
        ],
        "tokens": Token.objects.restrict(request.user).filter(hashed__user__team=team).select_related("hashed__user"),
        "roles": [(role.value, role.label, description) for role, description in ROLES.items()],
    }
    return render(request, "accounts/people.html", context)
