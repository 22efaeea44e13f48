"""Measures how many frames one core renders and saves in a second, at 256×256, over real backgrounds."""

import tempfile
import time
from pathlib import Path

import click
import cv2

from ml.datasets.reading import open_dataset
from ml.sim2real.render_set import GATHER_SHARE, render_set
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sources import Sources


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("footage", envvar="TROCAR_FOOTAGE", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--count", default=400)
def main(footage: Path, count: int) -> None:
    cv2.setNumThreads(1)
    times: list[float] = []

    def record_time(done: float) -> None:
        if done >= GATHER_SHARE:  # exclude the one-off search for backgrounds
            times.append(time.process_time())

    with open_dataset(footage / "frames" / "train") as samples, tempfile.TemporaryDirectory() as out:
        settings = RenderSettings(count=count, width=256, height=256)
        render_set(settings, Sources(samples, max_frames=100), Path(out), (), record_time)
    click.echo(f"{count / (times[-1] - times[0]):.1f} frames a CPU second")


if __name__ == "__main__":
    main()
