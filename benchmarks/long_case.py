"""Measures the second pass and the reports on long cases, from synthetic observations. Needs psutil."""

import json
import sys
import tempfile
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import click
import numpy as np
from speed import run

from ml.analysis.plan import CHUNK_S
from ml.analysis.store import StoreWriter, mask_file_path, write_about
from ml.bleeding.observation import Observation
from ml.bleeding.observer import Observer
from ml.view import Geometry, View

TISSUE, BLOOD = np.array([(205, 140, 125), (145, 35, 35)], np.uint8)


def simulate_minute(geometry: Geometry, rate: int) -> list[tuple[Observation, np.ndarray]]:
    """Return a minute of frames: a bleed spreads for 10 s and stays for 10 s; an instrument enters six times."""
    down, across = np.indices(geometry.field.shape) / geometry.size[1]
    observer, frames = Observer(geometry), []
    for frame in range(60 * rate):
        time_s = frame / rate
        blood = np.hypot(across - 1.1, down - 0.6) < 0.3 * np.clip(time_s / 10 - 1, 0, 1) ** 0.5 * (time_s < 30)
        shaft = (abs(down - 0.15) < 0.06) & (across < 0.6 + 0.2 * np.sin(time_s)) & (time_s % 10 < 6)
        view = View(frame, time_s, "ok", np.where(blood[..., None], BLOOD, TISSUE), shaft, blood)
        frames.append((observer.observe(view), view.rgb))
    return frames


def write_store(folder: Path, geometry: Geometry, minute: list[tuple[Observation, np.ndarray]], minutes: int) -> None:
    for index, own in groupby(range(minutes), lambda number: 60 * number // CHUNK_S):
        with StoreWriter(mask_file_path(folder, index), geometry) as writer:
            for number in own:
                for observation, rgb in minute:
                    frame, time_s = observation.frame + number * len(minute), observation.time_s + 60 * number
                    writer.add(replace(observation, frame=frame, time_s=time_s), rgb)
    width, height = geometry.display_size
    video = {"width": width, "height": height, "duration_s": 60 * minutes, "frames": minutes * len(minute)}
    write_about(folder, {"video": video | {"field_px": geometry.field_px}, "model": {"name": "own masks"}})


@click.command(help=__doc__)
@click.argument("lengths", metavar="MINUTES...", nargs=-1, required=True, type=click.IntRange(1, 24 * 60))
@click.option("--rate", default=25, show_default=True, help="Frames per second.")
@click.option("--size", default=(384, 224), show_default=True, type=(int, int), help="Mask width and height.")
def main(lengths: tuple[int, ...], rate: int, size: tuple[int, int]) -> None:
    geometry = Geometry((1920, 1080), (0, 0, 1920, 1080), np.ones(size[::-1], bool))
    minute = simulate_minute(geometry, rate)
    click.echo("| Minutes | Frames | Episodes | Tracks | CPU s | Peak MiB |\n| --- | --- | --- | --- | --- | --- |")
    for minutes in lengths:
        with tempfile.TemporaryDirectory() as folder:
            write_store(Path(folder), geometry, minute, minutes)
            used = run(sys.executable, "-m", "trocar", "describe", folder)
            report = json.loads(Path(folder, "report.json").read_bytes())
        counts = minutes, minutes * len(minute), len(report["episodes"]), len(report["instruments"]["tracks"])
        click.echo(f"| {' | '.join(f'{n:,}' for n in counts)} | {used.cpu_seconds:.1f} | {max(used.mib):.0f} |")


if __name__ == "__main__":
    main()
