"""Roboflow's semantic masks: `NAME_mask.png` beside each image, and `_classes.csv` to name the values."""

import csv
from collections.abc import Iterator

from ml.datasets.formats.plain_masks import side_by_side
from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import BLACK, Legend, grey, undrawn_classes
from ml.datasets.tree import File
from ml.errors import BadInput

EXPECTED = "expected a pixel value and then a class, such as 1,blood"


def read(intake: Intake) -> Iterator[Frame]:
    for folder, matched in side_by_side(intake.tree):
        if table := intake.tree.nearest(folder, "_classes.csv"):
            names = _names(table)
            targets = intake.meanings.resolve(names.values(), table)
            values = {value: targets[name] for value, name in names.items()}
            shades = {grey(value): target for value, target in values.items()}
            legend = Legend({BLACK: "background", **shades}, values).with_rules(intake.options.labels)
            undrawn = undrawn_classes(list(filter(None, matched.values())), legend)
            for image, mask in matched.items():
                yield from intake.masked(image, [(mask, legend)], undrawn=undrawn)


def _names(table: File) -> dict[int, str]:
    """Rows before the first value are headings."""
    names = {}
    for number, line in table.read_lines():
        # Spreadsheets save with semicolons or tabs in much of the world.
        row = next(csv.reader([line[:1000].replace(";", ",").replace("\t", ",")], skipinitialspace=True))
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) >= 2 and cells[0].isdecimal() and int(cells[0]) < 2**16:
            names[int(cells[0])] = cells[1]
        elif cells and (names or cells[0][0].isdecimal()):
            raise BadInput(f"{table}, line {number}: {EXPECTED}")
    if not names:
        raise BadInput(f"{table}: {EXPECTED}")
    return names
