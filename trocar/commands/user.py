"""`trocar user`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from trocar.data_folder import data_option, open_site

if TYPE_CHECKING:
    from webapp.accounts.models import User


@click.group("user")
def command() -> None:
    """Add users, and give them passwords and API tokens."""


@command.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Let them train and promote their team's models.")
@click.option("--team", help="Made if it is new. It may be left out while the site has at most one.")
@click.option("--token", is_flag=True, help="Ask for no password, and print an API token as the last line.")
@data_option
def add(name: str, admin: bool, team: str | None, token: bool, data: Path | None) -> None:
    """Add a user."""
    open_site(data)
    from webapp.accounts import services

    team = services.only_team() if team is None else team
    user = services.add_user(name, team, admin=admin, password=None if token else _ask_password())
    click.echo(f"Added {user.username} to the team {user.team} as {'an admin' if admin else 'a member'}.")
    if token:
        click.echo(services.new_token(user))


@command.command()
@click.argument("name")
@data_option
def password(name: str, data: Path | None) -> None:
    """Set a user's password, and lift a lockout."""
    user = _find(name, data)
    from axes.utils import reset

    from webapp.accounts.services import set_password

    set_password(user, _ask_password())
    reset(username=name)


@command.command()
@click.argument("name")
@click.option("--replace", is_flag=True, help="Revoke the user's other tokens.")
@data_option
def token(name: str, replace: bool, data: Path | None) -> None:
    """Print a new API token for a user."""
    user = _find(name, data)
    from webapp.accounts.services import new_token

    click.echo(new_token(user, replace=replace))


def _find(name: str, data: Path | None) -> "User":
    open_site(data)
    from webapp.accounts.models import User

    if not (user := User.objects.filter(username=name).first()):
        raise click.ClickException(f"{name}: no such user")
    return user


def _ask_password() -> str:
    return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
