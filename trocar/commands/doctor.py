from pathlib import Path

import click

from trocar.data_folder import data_option, readable_database, setup_django

COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command("doctor")
@data_option
def command(data: Path | None) -> None:
    """Check a site, and say how to fix each fault.

    It checks the settings, disk, device, broker, database, workers and files. It changes nothing, and exits with 1
    if it finds a fault.
    """
    from django.core.exceptions import ImproperlyConfigured

    try:
        setup_django(data)
    except (ImproperlyConfigured, ValueError) as error:
        raise click.ClickException(
            f"The settings cannot be read: {error}\nCheck DATABASE_URL, REDIS_URL and the TROCAR_ variables. "
            "PostgreSQL, Redis and S3 need Trocar's `cluster` extra."
        ) from None
    from webapp.ops.doctor import run_checks

    faults = 0
    with readable_database():
        for subject, findings in run_checks():
            for level, text, remedy in findings:
                click.echo(f"{click.style(f'{level:8}', fg=COLOURS[level])}{subject:10}{text}")
                if remedy:
                    click.echo(f"{'':18}{remedy}")
                faults += level == "fault"
    raise SystemExit(1 if faults else 0)
