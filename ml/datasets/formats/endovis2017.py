"""EndoVis 2017: `instrument_dataset_N/left_frames/`, with a mask folder for each instrument, or one for all."""

from collections.abc import Iterator

from ml.datasets.frames import Frame, ReadContext
from ml.datasets.masks import BLACK, Legend
from ml.datasets.options import Target
from ml.datasets.pairing import pair_folders
from ml.datasets.tree import Key


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of an EndoVis 2017 dataset."""
    tree = context.tree
    # The test masks were published later, in folders of their own that repeat each sequence's name.
    binary = {_sequence(folder): folder for folder in tree.image_folders if folder[-1] == "binarysegmentation"}
    for frames in (folder for folder in tree.image_folders if folder[-1] == "left_frames"):
        ground_truth = tree.subfolders((*frames[:-1], "ground_truth"))
        folders = [folder for folder in ground_truth if folder[-1].endswith("labels")]
        if not folders and _sequence(frames) in binary:
            folders = [binary[_sequence(frames)]]
        layers = [
            (pairs, Legend({BLACK: "background"}, rest=_folder_target(context, folder)))
            for folder in folders
            if (pairs := pair_folders(context, frames, folder))
        ]
        for image in tree.images_under(frames):
            masks = [(pairs[image], legend) for pairs, legend in layers]
            yield from context.frames_from_masks(image, masks, case="".join(_sequence(frames)) or None)


def _sequence(folder: Key) -> Key:
    """Return the name of the sequence that a folder belongs to, as a key of at most one part."""
    return tuple(name for name in folder[:-1] if name != "ground_truth")[-1:]


def _folder_target(context: ReadContext, folder: Key) -> Target:
    """Return a mask folder's target. `Other` is ignored by default, since it is mostly an ultrasound probe."""
    name = context.tree.original_name(folder).removesuffix("_labels")
    default: Target = "ignore" if folder[-1].startswith("other") else "instrument"
    return context.mapper.resolve([name], name, {name: default})[name]
