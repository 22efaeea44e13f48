"""EndoVis 2017: `instrument_dataset_N/left_frames/`, with a mask folder for each instrument, or one for all."""

from collections.abc import Iterator

from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import BLACK, Legend
from ml.datasets.options import Target
from ml.datasets.pairing import pair_folders
from ml.datasets.tree import Key


def read(intake: Intake) -> Iterator[Frame]:
    tree = intake.tree
    # The test masks were published later, in folders of their own that repeat each sequence's name.
    binary = {_sequence(folder): folder for folder in tree.picture_folders if folder[-1] == "binarysegmentation"}
    for frames in (folder for folder in tree.picture_folders if folder[-1] == "left_frames"):
        folders = [
            folder for folder in tree.subfolders((*frames[:-1], "ground_truth")) if folder[-1].endswith("labels")
        ]
        if not folders and _sequence(frames) in binary:
            folders = [binary[_sequence(frames)]]
        layers = [
            (pairs, Legend({BLACK: "background"}, rest=_meaning(intake, folder)))
            for folder in folders
            if (pairs := pair_folders(intake, frames, folder))
        ]
        for image in tree.pictures_under(frames):
            masks = [(pairs[image], legend) for pairs, legend in layers]
            yield from intake.masked(image, masks, case="".join(_sequence(frames)) or None)


def _sequence(folder: Key) -> Key:
    return tuple(name for name in folder[:-1] if name != "ground_truth")[-1:]


def _meaning(intake: Intake, folder: Key) -> Target:
    """`Other` is mostly an ultrasound probe, which is not one of the robot's instruments."""
    name = intake.tree.spelling(folder).removesuffix("_labels")
    default: Target = "ignore" if folder[-1].startswith("other") else "instrument"
    return intake.meanings.resolve([name], name, {name: default})[name]
