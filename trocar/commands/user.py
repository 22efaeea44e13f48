from pathlib import Path
from typing import TYPE_CHECKING

import click

from trocar.data_folder import data_option, open_site

if TYPE_CHECKING:
    from django.db.models import Model

    from webapp.accounts.models import User


@click.group("user")
def command() -> None:
    """Manage users, and their passwords and API tokens."""


@command.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Let them train and promote their team's models, and manage its people.")
@click.option("--viewer", is_flag=True, help="Let them view and download, but change nothing.")
@click.option("--team", help="Created if it is new. Optional if the site has at most one team.")
@click.option("--token", is_flag=True, help="Ask for no password, and print an API token as the last line.")
@data_option
def add(name: str, admin: bool, viewer: bool, team: str | None, token: bool, data: Path | None) -> None:
    """Add a user."""
    if admin and viewer:
        raise click.UsageError("give --admin or --viewer, not both")
    open_site(data)
    from webapp.accounts import services

    team = services.get_only_team_name() if team is None else team
    role = "admin" if admin else "viewer" if viewer else "member"
    user = services.add_user(name, team, role=role, password=None if token else _ask_password())
    _write_audit_entry("created", user)
    click.echo(f"Added {user.username} to the team {user.team} as {'an' if admin else 'a'} {role}.")
    if token:
        _issue_and_print_token(user)


@command.command("list")
@data_option
def list_users(data: Path | None) -> None:
    """List every team's users."""
    open_site(data)
    from webapp.accounts.models import User

    rows = [("USER", "TEAM", "ROLE", "LAST LOGIN")]
    for user in User.objects.select_related("team").order_by("team__name", "username"):
        role = ("site admin" if user.is_superuser else user.role) + ("" if user.is_active else " (deactivated)")
        rows.append(
            (user.username, user.team.name, role, f"{user.last_login:%Y-%m-%d}" if user.last_login else "never")
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@command.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@data_option
def remove(name: str, yes: bool, data: Path | None) -> None:
    """Remove a user and their tokens. What they made stays with their team."""
    user = _get_user(name, data)
    from webapp.accounts.services import remove_user
    from webapp.core.errors import Conflict

    if not yes:
        click.confirm(f"Remove {name} from the team {user.team}?", abort=True, err=True)
    try:
        remove_user(user)
    except Conflict as error:
        raise click.ClickException(str(error)) from None
    _write_audit_entry("deleted", user)
    click.echo(f"Removed {name}.")


@command.command()
@click.argument("name")
@data_option
def password(name: str, data: Path | None) -> None:
    """Set a user's password, revoke their tokens, and lift a lockout."""
    user = _get_user(name, data)
    from webapp.accounts.services import reset_password

    reset_password(user, _ask_password())
    _write_audit_entry("changed", user, "password")


@command.command()
@click.argument("name")
@click.option("--replace", is_flag=True, help="Revoke the user's other tokens.")
@data_option
def token(name: str, replace: bool, data: Path | None) -> None:
    """Print a new API token for a user."""
    user = _get_user(name, data)
    from webapp.accounts.services import revoke_tokens

    if not user.is_active:
        raise click.ClickException(f"{user.username} is deactivated. Activate them on the People page first.")
    if replace:
        revoke_tokens(user)
        _write_audit_entry("changed", user, "tokens revoked")
    _issue_and_print_token(user)


def _issue_and_print_token(user: "User") -> None:
    from webapp.accounts.services import issue_token

    api_token, text = issue_token(user, "Made on the server")
    _write_audit_entry("created", api_token)
    click.echo(text)


def _write_audit_entry(action: str, row: "Model", detail: str = "") -> None:
    from webapp.audit import writer
    from webapp.audit.models import Action

    writer.record(Action(action), row, detail=detail)


def _get_user(name: str, data: Path | None) -> "User":
    open_site(data)
    from webapp.accounts.models import User

    if not (user := User.objects.named(name)):
        raise click.ClickException(f"{name}: no such user")
    return user


def _ask_password() -> str:
    return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
