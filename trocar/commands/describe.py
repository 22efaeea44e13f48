import re
from pathlib import Path
from typing import Any

import click

from ml.errors import BadInput
from trocar.progress import progress_bar

CLOCK = r"(?:\d+:){0,2}\d+(?:\.\d+)?"


class TimeRangeType(click.ParamType):
    name = "START-END"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, float]:
        if not (match := re.fullmatch(rf"\s*({CLOCK})\s*[-–]\s*({CLOCK})\s*", value)):
            self.fail(f"{value!r} is not a start and an end, such as 80-95.5 or 1:20-1:35", param, ctx)
        start, end = (
            sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))
            for clock in match.groups()
        )
        if end <= start:
            self.fail(f"{value!r} does not end after it starts", param, ctx)
        return start, end


@click.command("describe")
@click.argument("results", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Where to write.  [default: RESULTS]")
@click.option(
    "--stretch",
    "time_ranges",
    type=TimeRangeType(),
    multiple=True,
    help="Also measure this time range as a whole. Repeatable.",
)
@click.option("--fresh", type=float, metavar="SHARE", help="Share of the field that fresh blood must cover.")
@click.option("--gap", "gap_s", type=float, metavar="SECONDS", help="How long blood may be out of sight in an episode.")
@click.option("--growth", type=float, metavar="SHARE", help="Share of the field that spreading blood must newly cover.")
@click.option("--drift", type=float, metavar="SHARE", help="How far tissue under new blood may move, in field heights.")
@click.option("--reddening", type=float, metavar="SHARE", help="How much redder new blood must make the frame.")
@click.option(
    "--pause", "pause_s", type=float, metavar="SECONDS", help="How long blood may stop spreading in an episode."
)
@click.option("--sighting", type=float, metavar="SHARE", help="Share of the field that counts as blood in view.")
def command(
    results: Path, out: Path | None, time_ranges: tuple[tuple[float, float], ...], **given: float | None
) -> None:
    """Describe an analysed case again, from its stored masks.

    No model is run and the recording is not needed. Shares run from 0 to 1; a threshold that is not given keeps
    the value stored with the results. The tables, report.json and report.pdf are rewritten.
    """
    from pydantic import ValidationError

    from ml.analysis.describe import describe, stored_thresholds
    from ml.analysis.report.words import describe_counts
    from ml.bleeding.thresholds import Thresholds
    from ml.files import staged

    values = stored_thresholds(results).model_dump() | {name: one for name, one in given.items() if one is not None}
    try:
        thresholds = Thresholds(**values)
    except ValidationError as error:
        first_error = error.errors()[0]
        option = str(first_error["loc"][0]).removesuffix("_s")
        raise BadInput(f"--{option}: {first_error['msg']}") from None
    with staged(out or results) as scratch, progress_bar("Describing") as progress:
        report = describe(results, scratch, thresholds, progress, time_ranges)
    for notice in report.notices:
        click.echo(notice, err=True)
    click.echo(f"{describe_counts(report)} Written to {out or results}")
