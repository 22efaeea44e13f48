from pathlib import Path

import click

from trocar.data_folder import data_option, database_errors, open_site, setup_django
from trocar.progress import progress_bar


@click.command("restore")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Only verify the backup; restore nothing.")
@data_option
def command(folder: Path, check: bool, data: Path | None) -> None:
    """Restore the backup in FOLDER to an empty site."""
    setup_django(data)
    from webapp.jobs.models import Job, State
    from webapp.ops.backups import manifest
    from webapp.ops.backups.restore import restore
    from workers import lifecycle

    if check:
        with progress_bar("Checking") as progress:
            manifest.verify(backup := manifest.read(folder), folder, progress)
        click.echo(f"The backup is whole: {backup}.")
    else:
        with database_errors(), progress_bar("Restoring") as progress:
            backup = restore(folder, progress)
        open_site(data)
        for job in Job.objects.filter(state=State.RUNNING):
            lifecycle.release(job, "The site was restored from a backup.", crashed=False)
        click.echo(f"Restored {backup}. Start the site: passwords and tokens are as they were.")
    if backup.lost:
        click.echo(
            f"The site had already lost {len(backup.lost):,} of its files. `trocar doctor` names them.", err=True
        )
