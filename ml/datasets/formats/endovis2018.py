"""EndoVis 2018: `seq_N/left_frames/` beside colour masks in `labels/`, which `labels.json` names."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from ml.datasets.documents import Items, load_json, validated
from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import Legend, Shade
from ml.datasets.naming import split_named
from ml.datasets.options import Target
from ml.datasets.pairing import pair_folders
from ml.datasets.tree import File

# A part of the set may come without labels.json, or with one that lacks the classes of later parts.
PUBLISHED: dict[Shade, str] = {
    (0, 0, 0): "background-tissue",
    (0, 255, 0): "instrument-shaft",
    (0, 255, 255): "instrument-clasper",
    (125, 255, 12): "instrument-wrist",
    (255, 55, 0): "kidney-parenchyma",
    (24, 55, 125): "covered-kidney",
    (187, 155, 25): "thread",
    (0, 255, 125): "clamps",
    (255, 255, 125): "suturing-needle",
    (123, 15, 175): "suction-instrument",
    (124, 155, 5): "small-intestine",
    (12, 255, 141): "ultrasound-probe",
}
DEFAULTS: dict[str, Target] = {
    "thread": "background",
    "suturing-needle": "background",
    "clamps": "ignore",
    "ultrasound-probe": "ignore",
}


class Label(BaseModel):
    name: str
    color: Items[Annotated[int, Field(ge=0, le=255)]] = Field(min_length=3, max_length=4)


def read(intake: Intake) -> Iterator[Frame]:
    for frames in (folder for folder in intake.tree.picture_folders if folder[-1] == "left_frames"):
        if not (pairs := pair_folders(intake, frames, (*frames[:-1], "labels"))):
            continue
        file = intake.tree.nearest(frames, "labels.json")
        names = PUBLISHED | (_names(file) if file else {})
        targets = intake.meanings.resolve(names.values(), file, DEFAULTS)
        legend = Legend({colour: targets[name] for colour, name in names.items()}).with_rules(intake.options.labels)
        # The test sequences are numbered from 1 again, but are other operations.
        case = "_".join(["test"] * (split_named(frames) == "test") + list(frames[-2:-1]))
        for image, mask in pairs.items():
            yield from intake.masked(image, [(mask, legend)], case=case or None)


def _names(file: File) -> dict[Shade, str]:
    content = load_json(file, 1)
    listed = content.get("classes") if isinstance(content, dict) else content
    labels = validated(TypeAdapter(Items[Label]), listed, file)
    return {(label.color[0], label.color[1], label.color[2]): label.name for label in labels}
