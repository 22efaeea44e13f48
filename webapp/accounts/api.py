"""The API for users, teams and tokens."""

from typing import Any

import django_filters
from django.contrib.auth import authenticate, update_session_auth_hash
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.accounts import services
from webapp.accounts import services as tokens
from webapp.accounts.models import Team, Token, User
from webapp.core import auditing
from webapp.core.api import INTEGER_ID_PATTERN, InputSerializer, TeamViewSet
from webapp.core.permissions import AdminsOnly, AnyRole, SiteAdminsOnly, SiteAdminsWrite

MAX_TOKEN_DAYS = 365
TEAM_HELP = "The team's name. Only a site admin may give it."


class UserSerializer(serializers.ModelSerializer):
    team = serializers.CharField(source="team.name")
    role = serializers.ChoiceField(User.Role.choices)
    site_admin = serializers.BooleanField(source="is_superuser")
    active = serializers.BooleanField(source="is_active")

    class Meta:
        model = User
        fields = ["id", "username", "team", "role", "site_admin", "active", "last_login", "date_joined"]


def _team_field() -> serializers.Field:
    return serializers.SlugRelatedField("name", queryset=Team.objects, required=False, help_text=TEAM_HELP)


def _password_field(**options: Any) -> serializers.Field:
    return serializers.CharField(max_length=1000, trim_whitespace=False, **options)


class UserForm(InputSerializer):
    username = serializers.CharField(max_length=150)
    role = serializers.ChoiceField(User.Role.choices, default=User.Role.MEMBER)
    password = _password_field(required=False, help_text="A user with no password can only use tokens.")
    team = _team_field()


class OptionalBooleanField(serializers.BooleanField):
    default_empty_html = serializers.empty  # otherwise DRF reads a missing form field as false


class UserChangeForm(InputSerializer):
    role = serializers.ChoiceField(User.Role.choices, required=False)
    active = OptionalBooleanField(
        source="is_active", required=False, help_text="False also ends all logins and tokens."
    )
    site_admin = OptionalBooleanField(source="is_superuser", required=False)
    team = _team_field()


class PasswordForm(InputSerializer):
    password = _password_field()


class OwnPasswordForm(PasswordForm):
    current = _password_field()


class UserFilter(django_filters.FilterSet):
    team = django_filters.CharFilter("team__name")
    active = django_filters.BooleanFilter("is_active")

    class Meta:
        model = User
        fields = ["username", "role"]


class UserViewSet(mixins.DestroyModelMixin, TeamViewSet):
    """Users. A team admin manages the team's users, and a site admin manages all users."""

    queryset = User.objects.select_related("team").order_by("username")
    serializer_class = UserSerializer
    permission_classes = [AdminsOnly]
    filterset_class = UserFilter
    lookup_value_regex = INTEGER_ID_PATTERN

    @extend_schema(request=UserForm, responses={201: UserSerializer})
    def create(self, request: Request) -> Response:
        """Add a user to your team."""
        data = self.validate_body(UserForm)
        team = data.pop("team", self.user.team)
        self._require_site_admin_if(team != self.user.team)
        return self.respond(services.add_user(data.pop("username"), team.name, **data), 201)

    @extend_schema(request=UserChangeForm)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change a user's role or team, or deactivate the user. A team's last admin must stay an admin."""
        user = self.get_object()
        changes = {key: new for key, new in self.validate_body(UserChangeForm).items() if new != getattr(user, key)}
        self._require_site_admin_if("team" in changes or "is_superuser" in changes)
        services.change_user(user, **changes)
        auditing.annotate(request, user, detail=", ".join(_describe_change(*change) for change in changes.items()))
        return self.respond(user)

    def perform_destroy(self, instance: User) -> None:
        services.remove_user(instance)

    @extend_schema(request=PasswordForm, responses={204: None})
    @action(detail=True, methods=["post"])
    def password(self, request: Request, pk: str) -> Response:
        """Set another user's password. This ends the user's logins, revokes their tokens and lifts a lockout."""
        if (user := self.get_object()) == self.user:
            raise PermissionDenied("To change your own password, give the current one to users/me/password/.")
        services.reset_password(user, self.validate_body(PasswordForm)["password"])
        return Response(status=204)

    @action(detail=False, permission_classes=[AnyRole])
    def me(self, request: Request) -> Response:
        """Return the user who is making the request."""
        return self.respond(self.user)

    @extend_schema(request=OwnPasswordForm, responses={204: None})
    @action(detail=False, methods=["post"], url_path="me/password", permission_classes=[AnyRole])
    def own_password(self, request: Request) -> Response:
        """Change your password, and end your other logins. A wrong `current` counts towards the lockout."""
        data = self.validate_body(OwnPasswordForm)
        if not authenticate(request._request, username=self.user.username, password=data["current"]):
            raise ValidationError({"current": ["That is not your current password."]})
        services.set_password(self.user, data["password"])
        if not request.auth:
            update_session_auth_hash(request, self.user)
        auditing.annotate(request, self.user)
        return Response(status=204)

    def check_object_permissions(self, request: Request, obj: User) -> None:
        self._require_site_admin_if(obj.is_superuser and self.action != "retrieve")

    def _require_site_admin_if(self, condition: bool) -> None:
        if condition and not self.user.is_superuser:
            raise PermissionDenied(SiteAdminsOnly.message)


def _describe_change(field: str, value: Any) -> str:
    match field:
        case "is_active":
            return "activated" if value else "deactivated"
        case "is_superuser":
            return "now a site admin" if value else "no longer a site admin"
    return f"{field} is now {value}"


class TeamSerializer(serializers.ModelSerializer):
    class Meta:
        model = Team
        fields = ["id", "name"]


class TeamForm(InputSerializer):
    name = serializers.CharField(max_length=100)


class TeamsViewSet(mixins.DestroyModelMixin, TeamViewSet):
    """Teams. Every admin can read their names, in order to share with them. Only a site admin changes them."""

    queryset = Team.objects.order_by("name")
    serializer_class = TeamSerializer
    permission_classes = [AdminsOnly, SiteAdminsWrite]
    filterset_fields = ["name"]
    lookup_value_regex = INTEGER_ID_PATTERN

    def get_queryset(self) -> QuerySet:
        return self.queryset.all()

    @extend_schema(request=TeamForm, responses={201: TeamSerializer})
    def create(self, request: Request) -> Response:
        """Add a team. Then give it an admin with `POST users/`."""
        return self.respond(services.save_team(Team(), **self.validate_body(TeamForm)), 201)

    @extend_schema(request=TeamForm)
    def update(self, request: Request, pk: str) -> Response:
        """Rename a team."""
        team = services.save_team(self.get_object(), **self.validate_body(TeamForm))
        auditing.annotate(request, detail=f"name is now {team}")
        return self.respond(team)

    def perform_destroy(self, instance: Team) -> None:
        services.remove_team(instance)


class TokenSerializer(serializers.ModelSerializer):
    user = serializers.CharField(source="hashed.user.username")
    start = serializers.CharField(help_text="The first characters, which identify the token in the audit log.")
    created_at = serializers.DateTimeField(source="hashed.created")
    expires_at = serializers.DateTimeField(source="hashed.expiry")

    class Meta:
        model = Token
        fields = ["id", "name", "user", "start", "created_at", "used_at", "expires_at", "renews"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.SerializerMethodField(help_text="Shown only once, because only its hash is stored.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]

    def get_token(self, token: Token) -> str:
        return self.context["text"]


class TokenForm(InputSerializer):
    name = serializers.CharField(max_length=100, help_text="What the token is for.")
    days = serializers.IntegerField(
        min_value=1, max_value=MAX_TOKEN_DAYS, required=False, help_text="Default: expires 90 days after last use."
    )
    user = serializers.CharField(required=False, help_text="For admins: a team member who has no password.")


class TokenFilter(django_filters.FilterSet):
    user = django_filters.CharFilter("hashed__user__username")


class TokenViewSet(mixins.DestroyModelMixin, TeamViewSet):
    """Your API tokens. An admin can also list and revoke the tokens of the users that they manage."""

    queryset = Token.objects.select_related("hashed__user")
    serializer_class = TokenSerializer
    permission_classes = [AnyRole]
    filterset_class = TokenFilter

    @extend_schema(request=TokenForm, responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        """Create a token, which has all the rights of its user."""
        data = self.validate_body(TokenForm)
        token, text = tokens.issue_token(self._get_token_owner(data.pop("user", self.user.username)), **data)
        auditing.annotate(request, token)
        return Response(NewTokenSerializer(token, context={"text": text}).data, 201)

    def perform_destroy(self, instance: Token) -> None:
        instance.hashed.delete()

    def _get_token_owner(self, name: str) -> User:
        """Return the user to create a token for: the caller, or a script account that the caller manages.

        Users with a password create their own tokens, so that nobody can act in their name unnoticed.
        """
        owner = User.objects.restrict(self.user).named(name)
        if owner == self.user:
            return self.user
        if not owner or owner.is_superuser or owner.has_usable_password():
            raise ValidationError({"user": ["Name a user whom you manage, and who has no password."]})
        if not owner.is_active:
            raise ValidationError({"user": ["Activate this user first."]})
        return owner
