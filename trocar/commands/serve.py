"""`trocar serve`."""

from pathlib import Path

import click

from trocar.data_folder import data_option


@click.command("serve")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 opens the site to the network.")
@click.option("--no-worker", is_flag=True, help="For a cluster, whose jobs `trocar worker` runs.")
@data_option
def command(port: int, host: str, no_worker: bool, data: Path | None) -> None:
    """Serve the site and its API, with a worker, until Ctrl-C."""
    from trocar.server import serve

    serve(host, port, data, with_worker=not no_worker)
