"""`trocar analyze`."""

import logging
from pathlib import Path

import click

from trocar.model_option import model_option
from trocar.progress import progress_bar


@click.command("analyze")
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder for the results.")
@model_option
@click.option(
    "--masks",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Your own masks in place of a model: blood/000000.png and instrument/000000.png, by frame. Implies --bench.",
)
@click.option("--bench", is_flag=True, help="A bench or ex vivo recording: measure it though it is not in a body.")
@click.option("--no-overlay", is_flag=True, help="Write no overlay.mp4.")
@click.option("--quick", is_flag=True, help="A quick look: about three frames a second, and no overlay.")
@click.option("--title", default="", help="The report's heading. File names are never written into a result.")
@click.option("--verbose", is_flag=True, help="Say which devices are used, and why.")
def command(
    videos: tuple[Path, ...],
    out: Path,
    models: tuple[str, ...],
    masks: Path | None,
    bench: bool,
    no_overlay: bool,
    quick: bool,
    title: str,
    verbose: bool,
) -> None:
    """Analyse one case, with no server.

    Several files are its consecutive parts, in the order given. If it is stopped, the same command resumes it.
    """
    if masks and models:
        raise click.UsageError("--masks takes the place of --model: give only one of them")
    if verbose:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("ml").setLevel(logging.INFO)

    from ml.analysis.options import Options
    from ml.analysis.pipeline import analyze
    from ml.segment.bundle import open_bundle
    from ml.video.source import Part

    bundles = tuple(map(open_bundle, models))
    options = Options(bundles, masks, bench=bench, overlay=not no_overlay, quick=quick, title=title)
    with progress_bar("Analysing") as progress:
        analyze([Part(video, click.format_filename(video)) for video in videos], out, options, progress=progress)
    click.echo(f"The report is {click.format_filename(out / 'report.pdf')}")
