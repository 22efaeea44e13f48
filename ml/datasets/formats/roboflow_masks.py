"""Roboflow's semantic masks: `NAME_mask.png` beside each image, and `_classes.csv` to name the values."""

import csv
from collections.abc import Iterator

from ml.datasets.formats.plain_masks import find_adjacent_masks
from ml.datasets.frames import Frame, ReadContext
from ml.datasets.masks import BLACK, Legend, grey, undrawn_classes
from ml.datasets.tree import File
from ml.errors import BadInput

EXPECTED = "expected a pixel value and then a class, such as 1,blood"


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of a Roboflow semantic mask export."""
    for folder, matched in find_adjacent_masks(context.tree):
        if table := context.tree.nearest(folder, "_classes.csv"):
            names = _read_class_names(table)
            targets = context.mapper.resolve(names.values(), table)
            values = {value: targets[name] for value, name in names.items()}
            colours = {grey(value): target for value, target in values.items()}
            legend = Legend({BLACK: "background", **colours}, values).with_rules(context.options.labels)
            undrawn = undrawn_classes(list(filter(None, matched.values())), legend)
            for image, mask in matched.items():
                yield from context.frames_from_masks(image, [(mask, legend)], undrawn=undrawn)


def _read_class_names(table: File) -> dict[int, str]:
    """Parse _classes.csv into class names by pixel value. Rows before the first value are headings."""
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
