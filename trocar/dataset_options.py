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
    """Adds the options, and hands them to the command as one argument, `dataset_options: DatasetOptions`."""

    @click.option(
        "--class",
        "mask_class",
        type=click.Choice(CLASSES, case_sensitive=False),
        help="What the masks show, where the set does not say.",
    )
    @click.option(
        "--label",
        "labels",
        multiple=True,
        metavar="LABEL=MEANING",
        callback=_parse_labels,
        help=f"Map a label name, mask value or #rrggbb colour to one of: {', '.join(TARGETS)}. Repeatable.",
    )
    @click.option("--format", metavar="NAME", help="Read only labels of this format, where the set has several.")
    @click.option(
        "--unmarked",
        type=click.Choice(["unknown", "empty"]),
        help="What a frame with no mask or no shape means, and a class that is never drawn.  [default: worked out]",
    )
    @click.option(
        "--exif",
        type=click.Choice(["applied", "ignored"]),
        help="What the labelling tool did with the images' EXIF orientation, where the labels do not show it.",
    )
    @click.option(
        "--cases",
        type=click.Choice(["name", "folder", "frame"]),
        help="What tells one operation's frames from another's.  [default: worked out from the paths]",
    )
    @click.option("--resplit", is_flag=True, help="Disregard the set's own train, val and test splits.")
    @click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out these files or folders. Repeatable.")
    @wraps(command)
    def with_options(**arguments: Any) -> None:
        from pydantic import ValidationError

        from ml.datasets.options import DatasetOptions
        from ml.errors import explain

        chosen = {name: arguments.pop(name) for name in DatasetOptions.model_fields}
        try:
            options = DatasetOptions(**chosen)
        except ValidationError as error:
            raise explain("the dataset options", error) from None
        command(**arguments, dataset_options=options)

    return with_options
