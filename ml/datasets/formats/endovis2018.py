"""EndoVis 2018: `seq_N/left_frames/` beside colour masks in `labels/`, which `labels.json` names."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from ml.datasets.documents import FailFastList, load_json, validate_content
from ml.datasets.frames import Frame, ReadContext
from ml.datasets.masks import Colour, Legend
from ml.datasets.naming import split_from_names
from ml.datasets.options import Target
from ml.datasets.pairing import pair_folders
from ml.datasets.tree import File

# A part of the set may come without labels.json, or with one that lacks the classes of later parts.
PUBLISHED: dict[Colour, str] = {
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
    color: FailFastList[Annotated[int, Field(ge=0, le=255)]] = Field(min_length=3, max_length=4)


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of an EndoVis 2018 dataset."""
    for frames in (folder for folder in context.tree.image_folders if folder[-1] == "left_frames"):
        if not (pairs := pair_folders(context, frames, (*frames[:-1], "labels"))):
            continue
        file = context.tree.nearest(frames, "labels.json")
        names = PUBLISHED | (_read_label_names(file) if file else {})
        targets = context.mapper.resolve(names.values(), file, DEFAULTS)
        legend = Legend({colour: targets[name] for colour, name in names.items()}).with_rules(context.options.labels)
        # The test sequences are numbered from 1 again, but are other operations.
        case = "_".join(["test"] * (split_from_names(frames) == "test") + list(frames[-2:-1]))
        for image, mask in pairs.items():
            yield from context.frames_from_masks(image, [(mask, legend)], case=case or None)


def _read_label_names(file: File) -> dict[Colour, str]:
    """Parse labels.json into label names by colour."""
    content = load_json(file, 1)
    listed = content.get("classes") if isinstance(content, dict) else content
    labels = validate_content(TypeAdapter(FailFastList[Label]), listed, file)
    return {(label.color[0], label.color[1], label.color[2]): label.name for label in labels}
