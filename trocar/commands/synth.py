import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ml.sim2real.settings import KINDS, Kind
from trocar.options import source_options
from trocar.progress import progress_bar

if TYPE_CHECKING:
    from ml.sim2real.sources import Sources


def _parse_size(ctx: click.Context, param: click.Parameter, size: str | None) -> dict[str, int]:
    if size is None:
        return {}
    if not (match := re.fullmatch(r"\s*(\d{1,5})\s*[xX×]\s*(\d{1,5})\s*", size)):
        raise click.BadParameter(f"{size!r} is not WIDTHxHEIGHT, such as 448x256")
    return {"width": int(match[1]), "height": int(match[2])}


@click.command("synth")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option("--count", default=2500, show_default=True, help="How many frames.")
@click.option("--size", metavar="WxH", callback=_parse_size, help="[default: 448x256; of a video, 960x540]")
@click.option("--seed", default=0, show_default=True)
@click.option("--instrument", "kinds", multiple=True, type=click.Choice(KINDS), help="Draw this kind. Repeatable.")
@click.option(
    "--mesh",
    "meshes",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Draw your own instrument, from STL or OBJ. Repeatable.",
)
@click.option("--video", is_flag=True, help="Render a short operation with a bleed instead, on generated tissue.")
@click.option("--seconds", default=12.0, show_default=True, help="The video's length.")
@source_options
def command(
    out: Path,
    count: int,
    size: dict[str, int],
    seed: int,
    kinds: tuple[Kind, ...],
    meshes: tuple[Path, ...],
    video: bool,
    seconds: float,
    sources: "Sources",
) -> None:
    """Render instruments, with exact masks, as a dataset to train on.

    The backgrounds are instrument-free parts of the real frames, if given, or else generated tissue. With neither
    --instrument nor --mesh, all built-in kinds are drawn. The same command resumes a stopped run.
    """
    from pydantic import ValidationError

    from ml.errors import to_bad_input
    from ml.sim2real.render.own import read_instrument
    from ml.sim2real.render_set import render_set
    from ml.sim2real.settings import RenderSettings, VideoSettings
    from ml.sim2real.video import render_video

    if video and (sources or kinds or meshes):
        raise click.UsageError("--video has its own tissue and instruments: leave out the options that choose them")
    try:
        settings = (
            VideoSettings(seconds=seconds, seed=seed, **size)
            if video
            else RenderSettings(count=count, seed=seed, instruments=kinds if kinds or meshes else KINDS, **size)
        )
    except ValidationError as error:
        raise to_bad_input("the options", error) from None
    own = [read_instrument(path, path.name) for path in meshes]
    with progress_bar("Rendering") as progress:
        if isinstance(settings, VideoSettings):
            result = str(render_video(settings, out, progress))
        else:
            result = f"{render_set(settings, sources, out, own, progress).frames} frames in {out}"
    click.echo(result)
