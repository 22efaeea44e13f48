"""The options of every command that reads a dataset."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ml.classes import CLASSES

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
    @wraps(command)
    def with_options(**arguments: Any) -> None:
        from ml.datasets.options import DatasetOptions

        chosen = {name: arguments.pop(name) for name in DatasetOptions.model_fields}
        command(**arguments, dataset_options=DatasetOptions(**chosen))

    return with_options
