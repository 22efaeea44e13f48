"""Options that several commands share: models, datasets and sources of real frames."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trocar.dataset_options import EXISTING, dataset_options

if TYPE_CHECKING:
    from ml.datasets.options import DatasetOptions


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose real frames, and pass them to the command as `sources: Sources`."""

    @click.option("--dataset", "datasets", multiple=True, type=EXISTING, help="Real frames: a dataset. Repeatable.")
    @click.option(
        "--footage", multiple=True, type=EXISTING, help="Real frames: a video or a folder of stills. Repeatable."
    )
    @click.option("--model", metavar="MODEL", help="Finds instruments in real frames.  [default: the shipped model]")
    @click.option("--bench", is_flag=True, help="Also use real frames that do not show the inside of a body.")
    @dataset_options
    @wraps(command)
    def with_sources(
        datasets: tuple[Path, ...],
        footage: tuple[Path, ...],
        model: str | None,
        bench: bool,
        dataset_options: "DatasetOptions",
        **arguments: Any,
    ) -> None:
        from ml.datasets.reading import open_dataset
        from ml.segment.bundle import open_bundle
        from ml.sim2real.sources import Sources, unlabelled
        from ml.video.source import Part

        with ExitStack() as stack:
            samples = [s for path in datasets for s in stack.enter_context(open_dataset(path, dataset_options))]
            images = [sample for path in footage if path.is_dir() for sample in unlabelled(path)]
            videos = [Part(path, path.name) for path in footage if not path.is_dir()]
            command(**arguments, sources=Sources(samples, images, videos, open_bundle(model) if model else None, bench))

    return with_sources
