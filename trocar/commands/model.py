from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trocar.data_folder import data_option, open_site

if TYPE_CHECKING:
    from webapp.accounts.models import Team


@click.group("model")
def command() -> None:
    """Manage a team's models. MODEL is a version number, an id, a checksum, or `default`."""


def team_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the --team and --data options, and pass the team to the command as its first argument."""

    @click.option("--team", help="The team's name. Optional if the site has only one.")
    @data_option
    @wraps(function)
    def with_team(team: str | None, data: Path | None, **arguments: Any) -> None:
        open_site(data)
        from webapp.accounts.models import Team
        from webapp.accounts.services import get_only_team_name

        name = team or get_only_team_name()
        if not (found := Team.objects.filter(name__iexact=name).first()):
            raise click.ClickException(f"{name}: no such team. `trocar user add` makes one.")
        function(found, **arguments)

    return with_team


@command.command("list")
@team_options
def list_models(team: "Team") -> None:
    """List the versions. A star marks the one that new analyses use."""
    from webapp.registry import services

    services.default_model(team)
    promoted = services.promoted_model(team)
    for model in team.modelversion_set.order_by("version").select_related("parent"):
        mark = "*" if model == promoted else " "
        parent = f" (from version {model.parent.version})" if model.parent else ""
        details = f"{model.sha256[: services.SHORT_CHECKSUM]}  {model.created_at:%Y-%m-%d}  {model.origin:8}"
        click.echo(f"{mark} {model.version:3}  {details}  {model.name}{parent}")


@command.command()
@click.argument("bundle", type=click.Path(exists=True, path_type=Path))
@team_options
def add(team: "Team", bundle: Path) -> None:
    """Add a bundle, as a zip or a folder."""
    from ml.segment.bundle import open_bundle
    from webapp.registry import services

    click.echo(f"The team has it as {services.upload(team, open_bundle(bundle))}.")


@command.command()
@click.argument("model")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The zip to write.")
@team_options
def export(team: "Team", model: str, out: Path) -> None:
    """Write a version's bundle as a zip."""
    from ml.files import staged
    from webapp.registry import services

    bundle = services.find(team, model).bundle
    with staged(out.parent) as scratch:
        bundle.write_zip(scratch / out.name)


@command.command()
@click.argument("model")
@team_options
def promote(team: "Team", model: str) -> None:
    """Make a version the one that new analyses use."""
    from webapp.registry import services

    services.promote(version := services.find(team, model))
    click.echo(f"New analyses use {version}.")


@command.command()
@team_options
def rollback(team: "Team") -> None:
    """Undo the latest promotion."""
    from webapp.registry import services

    click.echo(f"New analyses use {services.roll_back(team)}.")
