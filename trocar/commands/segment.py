from pathlib import Path

import click

from trocar.options import model_option
from trocar.progress import progress_bar


@click.command("segment")
@click.argument("images", metavar="IMAGE_DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder for the masks.")
@model_option
def command(images: Path, out: Path, models: tuple[str, ...]) -> None:
    """Find instruments and blood in a folder of stills.

    Writes instrument/STEM.png and blood/STEM.png, 0 or 255, at each image's size.
    """
    from ml.segment.bundle import open_bundle
    from ml.segment.stills import segment_folder

    with progress_bar("Segmenting") as progress:
        count = segment_folder(images, out, [open_bundle(model) for model in models], progress)
    click.echo(f"The masks of {count} image{'s' * (count != 1)} are in {click.format_filename(out)}")
