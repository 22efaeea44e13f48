"""Options that several commands share: models, datasets and sources of real frames."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ml.classes import CLASSES

model_option = click.option(
    "--model",
    "models",
    metavar="BUNDLE",
    multiple=True,
    help='A folder, a zip or "default". Repeat to pair two models: each class comes from the first that has it.',
)


EXISTING_PATH = click.Path(exists=True, path_type=Path)  # a dataset may be a folder or a zip
TARGETS = (*CLASSES, "background", "ignore")


def _parse_labels(ctx: click.Context, param: click.Parameter, rules: tuple[str, ...]) -> dict[str, str]:
    labels = {}
    for rule in rules:
        label, _, target = (part.strip() for part in rule.rpartition("="))
        if not label or target.lower() not in TARGETS:
            raise click.BadParameter(f"{rule!r} is not LABEL=MEANING, with one of {', '.join(TARGETS)} as the meaning")
        labels[label] = target.lower()
    return labels


def dataset_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading a dataset, and pass them to the command as `dataset_options: DatasetOptions`."""

    @click.option(
        "--class",
        "mask_class",
        type=click.Choice(CLASSES, case_sensitive=False),
        help="The class that the masks show, if the dataset does not name it.",
    )
    @click.option(
        "--label",
        "labels",
        multiple=True,
        metavar="LABEL=MEANING",
        callback=_parse_labels,
        help=f"Map a label name, mask value or #rrggbb colour to one of: {', '.join(TARGETS)}. Repeatable.",
    )
    @click.option("--format", metavar="NAME", help="Read only labels of this format, if the dataset has several.")
    @click.option(
        "--unmarked",
        type=click.Choice(["unknown", "empty"]),
        help="How to treat a frame with no labels, and a class that is never labelled.  [default: detected]",
    )
    @click.option(
        "--exif",
        type=click.Choice(["applied", "ignored"]),
        help="Whether the labelling tool applied the images' EXIF orientation, if the labels do not show this.",
    )
    @click.option(
        "--cases",
        type=click.Choice(["name", "folder", "frame"]),
        help="How to group frames into operations.  [default: detected from the paths]",
    )
    @click.option("--resplit", is_flag=True, help="Ignore the dataset's own train, val and test splits.")
    @click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out these files or folders. Repeatable.")
    @wraps(command)
    def with_options(**arguments: Any) -> None:
        from pydantic import ValidationError

        from ml.datasets.options import DatasetOptions
        from ml.errors import to_bad_input

        values = {name: arguments.pop(name) for name in DatasetOptions.model_fields}
        try:
            options = DatasetOptions(**values)
        except ValidationError as error:
            raise to_bad_input("the dataset options", error) from None
        command(**arguments, dataset_options=options)

    return with_options


if TYPE_CHECKING:
    from ml.datasets.options import DatasetOptions


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose real frames, and pass them to the command as `sources: Sources`."""

    @click.option(
        "--dataset", "datasets", multiple=True, type=EXISTING_PATH, help="Real frames: a dataset. Repeatable."
    )
    @click.option(
        "--footage", multiple=True, type=EXISTING_PATH, help="Real frames: a video or a folder of stills. Repeatable."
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
        from ml.sim2real.sources import Sources, find_images
        from ml.video.source import Part

        with ExitStack() as stack:
            samples = [s for path in datasets for s in stack.enter_context(open_dataset(path, dataset_options))]
            images = [sample for path in footage if path.is_dir() for sample in find_images(path)]
            videos = [Part(path, path.name) for path in footage if not path.is_dir()]
            command(**arguments, sources=Sources(samples, images, videos, open_bundle(model) if model else None, bench))

    return with_sources
