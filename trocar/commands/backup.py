from pathlib import Path

import click

from trocar.data_folder import data_option, readable_database, setup_django
from trocar.progress import progress_bar


@click.command("backup")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@data_option
def command(folder: Path, data: Path | None) -> None:
    """Copy a site's database and files into a new FOLDER. The site can keep running."""
    setup_django(data)
    from webapp.ops.backups.create import back_up

    with readable_database(), progress_bar("Backing up") as progress:
        backup = back_up(folder, progress)
    click.echo(f"Backed up to {folder}: {backup}. It holds patient data.")
    if backup.lost:
        raise click.ClickException(
            f"The site has lost {len(backup.lost):,} of its files, so the backup lacks them too. Keep your earlier "
            "backups, and run `trocar doctor`."
        )
