"""CholecSeg8k: `videoNN/videoNN_NNNNN/frame_N_endo.png`, labelled by `frame_N_endo_watershed_mask.png`."""

import re
from collections.abc import Iterator

from ml.datasets.frames import Frame, ReadContext
from ml.datasets.masks import Legend, grey

# The dataset's page lists these as #505050 and so on, but the files store them as decimal numbers.
CODES = {
    50: "Black Background",
    11: "Abdominal Wall",
    21: "Liver",
    13: "Gastrointestinal Tract",
    12: "Fat",
    31: "Grasper",
    23: "Connective Tissue",
    24: "Blood",
    25: "Cystic Duct",
    32: "L-hook Electrocautery",
    22: "Gallbladder",
    33: "Hepatic Vein",
    5: "Liver Ligament",
}
MASK_SUFFIX = "_watershed_mask"


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of a CholecSeg8k dataset."""
    images = {(file.folder, file.stem): file for file in context.tree.images}
    mask_files = (file for file in images.values() if file.stem.endswith(MASK_SUFFIX))
    masks = {(file.folder, file.stem.removesuffix(MASK_SUFFIX)): file for file in mask_files}
    unmatched = (mask.name for key, mask in masks.items() if key not in images)
    context.missing_images.update(name for name in unmatched if "video" in name)
    folders = {folder for folder, stem in masks if (folder, stem) in images}
    if not folders:
        return
    targets = context.mapper.resolve(CODES.values(), "CholecSeg8k")
    # 255 marks borders between regions and around the mask. 0 means that the watershed gave no class.
    legend = Legend({grey(code): targets[name] for code, name in CODES.items()}, rest="ignore")
    for key, image in images.items():
        if image.folder in folders and not image.stem.endswith("_mask"):
            videos = re.findall(r"video\d+", "/".join(image.key))
            yield from context.frames_from_masks(image, [(masks.get(key), legend)], case=videos[-1] if videos else None)
