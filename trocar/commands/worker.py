"""`trocar worker`."""

import os
import socket
import time
from pathlib import Path

import click

from trocar.data_folder import data_option, open_site, setup_django

RETRY_INTERVAL_S = 5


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
    help="A file to touch every few seconds while the worker is healthy, for a health check.",
)
@data_option
def command(queues: tuple[str, ...], pulse: Path | None, data: Path | None) -> None:
    """Run one more worker for a site.

    It needs the site's data folder or S3 bucket and, in a cluster, its DATABASE_URL and REDIS_URL.
    """
    setup_django(data)
    from webapp.jobs.models import QUEUES
    from workers import node

    if unknown := set(queues) - set(QUEUES):
        raise click.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(QUEUES)}", param_hint="--queue")
    _wait_for_database(data)
    raise SystemExit(node.start(f"{os.getpid()}@{socket.gethostname()}", queues or QUEUES, pulse))


def _wait_for_database(data: Path | None) -> None:
    """Open the site, retrying until the database answers."""
    from django.db import connection

    while True:
        try:
            return open_site(data)
        except click.ClickException as error:
            click.echo(f"Waiting, as {error.message.splitlines()[0]}", err=True)
            connection.close()
            time.sleep(RETRY_INTERVAL_S)
