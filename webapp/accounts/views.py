"""Logging in, and making the first admin."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import BaseUserCreationForm, UsernameField
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from webapp.accounts import services
from webapp.accounts.models import DEFAULT_TEAM, User


class Login(LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_admin=services.has_admin(), **kwargs)


class SetupForm(BaseUserCreationForm):
    team_name = forms.CharField(label="Team", max_length=100, initial=DEFAULT_TEAM)

    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": UsernameField}


@login_not_required
@sensitive_post_parameters()
def setup(request: HttpRequest) -> HttpResponse:
    if not services.opens_setup(request.GET.get("key", "")):
        return redirect("login")
    form = SetupForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    given = form.cleaned_data
    user = services.add_user(given["username"], given["team_name"], admin=True, password=given["password1"])
    login(request, user, backend=settings.AUTHENTICATION_BACKENDS[-1])
    return redirect("cases")
