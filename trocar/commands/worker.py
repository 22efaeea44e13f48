"""`trocar worker`."""

import os
import socket
import time
from pathlib import Path

import click

from trocar.data_folder import data_option, load_site, open_site

AGAIN_AFTER_S = 5


@click.command("worker")
@click.option(
    "--queue",
    "queues",
    multiple=True,
    envvar="TROCAR_QUEUES",
    help="analysis, short, copies, datasets or training.  [default: $TROCAR_QUEUES, or all]",
)
@click.option(
    "--pulse",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file to touch every few seconds while the worker is well, for a health check.",
)
@data_option
def command(queues: tuple[str, ...], pulse: Path | None, data: Path | None) -> None:
    """Run one more worker for a site.

    It needs the site's data folder or S3 bucket and, in a cluster, its DATABASE_URL and REDIS_URL.
    """
    load_site(data)
    from webapp.jobs.models import QUEUES
    from workers.app import work
    from workers.runner import Runner

    if unknown := set(queues) - set(QUEUES):
        raise click.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(QUEUES)}", param_hint="--queue")
    _open_once_it_answers(data)
    raise SystemExit(work(Runner(f"{os.getpid()}@{socket.gethostname()}", sorted(set(queues or QUEUES)), pulse)))


def _open_once_it_answers(data: Path | None) -> None:
    """A worker outwaits a database that is away, at its start as at any other time."""
    from django.db import connection

    while True:
        try:
            return open_site(data)
        except click.ClickException as error:
            click.echo(f"Waiting, as {error.message.splitlines()[0]}", err=True)
            connection.close()
            time.sleep(AGAIN_AFTER_S)
