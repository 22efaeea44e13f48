import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trocar.commands.describe import TimeRangeType
from trocar.options import model_option
from trocar.progress import progress_bar

if TYPE_CHECKING:
    from ml.analysis.report.types import Redaction

BOX = ",".join([r"\s*(\d{1,6}(?:\.\d+)?)\s*"] * 4)


class AreaType(click.ParamType):
    """Parses a box, a time range, or both, as a manual redaction."""

    name = "AREA"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> "Redaction":
        from ml.analysis.report.types import Redaction
        from ml.redaction.edits import rect_to_box
        from ml.video.limits import MAX_SECONDS

        box, times = None, value
        if "," in value:
            if not (match := re.fullmatch(rf"{BOX}(?:@(.*))?", value)):
                self.fail(
                    f"{value!r} is not a box as LEFT,TOP,WIDTH,HEIGHT, such as 20,10,400,60@1:20-1:35", param, ctx
                )
            left, top, width, height = map(float, match.groups()[:4])
            box, times = rect_to_box((left, top, width, height)), match[5]
        start_s, end_s = (0, MAX_SECONDS) if times is None else TimeRangeType().convert(times, param, ctx)
        return Redaction(kind="manual", start_s=start_s, end_s=min(end_s, MAX_SECONDS), box=box)


@click.command("analyze")
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder for the results.")
@model_option
@click.option(
    "--masks",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Your own masks in place of a model: blood/000000.png and instrument/000000.png, by frame.",
)
@click.option("--bench", is_flag=True, help="A bench or ex vivo recording: measure and show frames outside a body too.")
@click.option(
    "--hide",
    type=AreaType(),
    multiple=True,
    help="Also hide a box (LEFT,TOP,WIDTH,HEIGHT in pixels), a time range (START-END), or BOX@START-END. Repeatable.",
)
@click.option("--restore", type=AreaType(), multiple=True, help="Show what was wrongly hidden; given like --hide.")
@click.option("--no-redact", is_flag=True, help="Do not hide text, insets or views outside the body.")
@click.option("--no-overlay", is_flag=True, help="Write no overlay.mp4.")
@click.option("--quick", is_flag=True, help="A quick look: about three frames a second, and no overlay.")
@click.option("--title", default="", help="The report's heading. File names are never written into a result.")
@click.option("--verbose", is_flag=True, help="Log which devices are used, and why.")
def command(
    videos: tuple[Path, ...],
    out: Path,
    models: tuple[str, ...],
    masks: Path | None,
    bench: bool,
    hide: tuple["Redaction", ...],
    restore: tuple["Redaction", ...],
    no_redact: bool,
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
    options = Options(
        bundles,
        masks,
        bench=bench,
        overlay=not no_overlay,
        quick=quick,
        title=title,
        redact=not no_redact,
        redactions=hide,
        restored=restore,
    )
    with progress_bar("Analysing") as progress:
        analyze([Part(video, click.format_filename(video)) for video in videos], out, options, progress=progress)
    click.echo(f"The report is {click.format_filename(out / 'report.pdf')}")
