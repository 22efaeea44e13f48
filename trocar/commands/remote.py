import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import trocar

if TYPE_CHECKING:
    from trocar.client import Client
    from trocar.client.types import Job

FILE, FOLDER = click.Path(dir_okay=False, path_type=Path), click.Path(file_okay=False, path_type=Path)
files_option = click.option(
    "--file", "names", multiple=True, help="Save only this file, such as frames.csv. Repeatable."
)
rows_option = click.option(
    "--rows", type=click.Choice(["cases", "episodes", "comments"]), default="cases", show_default=True
)


@click.group("remote")
def command() -> None:
    """Work with a site through its API. The token comes from TROCAR_TOKEN."""


def with_client(function: Callable[..., None]) -> Callable[..., None]:
    """Add --url, and pass a client to the command. There is no --token: other users can read a command line."""

    @click.option("--url", help="The site's address.  [default: $TROCAR_URL, or http://127.0.0.1:8000]")
    @wraps(function)
    def wrapper(url: str | None, **arguments: Any) -> None:
        function(trocar.Client(url), **arguments)

    return wrapper


def _parse_filters(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.BadParameter(f"{name!r} is not NAME=VALUE")
        fields.setdefault(name, []).append(value)
    return fields


def _parse_json_object(ctx: click.Context, param: click.Parameter, text: str) -> dict[str, Any]:
    try:
        if isinstance(body := json.loads(text), dict):
            return body
    except json.JSONDecodeError as error:
        raise click.BadParameter(f"it is not JSON: {error}") from None
    raise click.BadParameter('it must be a JSON object, such as {"name": "ours"}')


@command.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--parts", is_flag=True, help="Treat the named videos, or each folder's, as the parts of one case.")
@click.option(
    "--model",
    multiple=True,
    help="A version number, id or checksum. Give it twice to pair two models.  [default: the promoted model]",
)
@click.option("--tag", "tags", multiple=True, help="Tag the cases. Repeatable.")
@click.option("--quick", is_flag=True, help="Analyse a few frames a second, with no overlay.")
@click.option("--bench", is_flag=True, help="Measure views outside a body too.")
@click.option("--out", type=FOLDER, help="Wait, and save each case's files in a folder here, named by its id.")
@files_option
@click.option("--csv", type=FILE, help="Wait, and write one table of all the cases.")
@rows_option
@with_client
def upload(
    site: "Client",
    paths: tuple[Path, ...],
    parts: bool,
    out: Path | None,
    names: tuple[str, ...],
    csv: Path | None,
    rows: Any,
    **options: Any,
) -> None:
    """Upload videos and folders of videos, and print the ids of their analyses.

    Run it again after an interruption, or with more videos: what the site already has is not sent or analysed again.
    """
    analyses = site.cases.upload_all(*paths, parts=parts, **options)
    click.echo("\n".join(job["id"] for job in analyses.values()))
    if not (out or csv):
        return
    jobs = site.jobs.wait_all(analyses.values())
    if csv:
        site.cases.export(csv, analyses, rows=rows)
    for job in jobs if out else ():
        site.jobs.fetch(job, f"{out}/{job['case']}", *names)
    _require_success(jobs)


@command.command()
@click.argument("jobs", nargs=-1, required=True)
@with_client
def wait(site: "Client", jobs: tuple[str, ...]) -> None:
    """Wait for jobs to end. Exits with 1 unless all succeed."""
    _require_success(site.jobs.wait_all(jobs))


@command.command()
@click.argument("job")
@click.option("--out", required=True, type=FOLDER, help="The folder to write.")
@files_option
@with_client
def fetch(site: "Client", job: str, out: Path, names: tuple[str, ...]) -> None:
    """Wait for a job, and download its files. Run it again to resume."""
    for path in site.jobs.fetch(site.jobs.wait(job), out, *names):
        click.echo(path)


@command.command()
@click.argument("filters", nargs=-1, callback=_parse_filters)
@click.option("--csv", required=True, type=FILE, help="The table to write.")
@rows_option
@with_client
def export(site: "Client", filters: dict[str, Any], csv: Path, rows: Any) -> None:
    """Write one table of the team's cases, or of those that match FILTERS such as tag=study."""
    if misplaced := filters.keys() & {"rows", "target", "analyses"}:
        raise click.UsageError(f"{min(misplaced)} is not a filter: give --rows and --csv as options")
    site.cases.export(csv, rows=rows, **filters)


@command.command("list")
@click.argument("noun")
@click.argument("filters", nargs=-1, callback=_parse_filters)
@with_client
def list_rows(site: "Client", noun: str, filters: dict[str, Any]) -> None:
    """Print a list, such as `cases` or `jobs state=failed`, as one line of JSON per row."""
    path, _, query = noun.partition("?")
    for row in site.pages(f"{path.rstrip('/')}/?{query}", **filters):
        click.echo(json.dumps(row))


@command.command()
@click.argument("kind", type=click.Choice(["dataset", "model"]))
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_client
def add(site: "Client", kind: str, archive: Path) -> None:
    """Upload the zip of a dataset or a model, and print its id. Waits for a dataset to be checked."""
    if kind == "model":
        click.echo(site.models.upload(archive)["id"])
        return
    click.echo((dataset := site.datasets.upload(archive))["id"])
    if dataset["job"]:
        site.jobs.wait(dataset["job"])


@command.command()
@click.argument("method", type=click.Choice(["GET", "POST", "PUT", "PATCH", "DELETE"], case_sensitive=False))
@click.argument("path")
@click.argument("body", default="{}", callback=_parse_json_object)
@click.option("--out", type=FILE, help="Save the response to a GET in this file.")
@with_client
def call(site: "Client", method: str, path: str, body: dict[str, Any], out: Path | None) -> None:
    """Call any API endpoint, with a JSON BODY, and print the response."""
    if out and (method.upper() != "GET" or body):
        raise click.UsageError("--out is for a GET with no body")
    if out:
        site.download(path, out)
    elif (response := site.call(method, path, **body)) is not None:
        click.echo(json.dumps(response, indent=2))


def _require_success(jobs: "list[Job]") -> None:
    if count := sum(job["state"] != "succeeded" for job in jobs):
        raise click.ClickException(f"{count} of {len(jobs)} jobs did not succeed.")
