"""The options of every command that reads a dataset."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ml.classes import CLASSES

EXISTING = click.Path(exists=True, path_type=Path)  # a dataset may be a folder or a zip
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
        from ml.errors import explain

        values = {name: arguments.pop(name) for name in DatasetOptions.model_fields}
        try:
            options = DatasetOptions(**values)
        except ValidationError as error:
            raise explain("the dataset options", error) from None
        command(**arguments, dataset_options=options)

    return with_options
