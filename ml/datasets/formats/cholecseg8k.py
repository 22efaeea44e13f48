"""CholecSeg8k: `videoNN/videoNN_NNNNN/frame_N_endo.png`, labelled by `frame_N_endo_watershed_mask.png`."""

import re
from collections.abc import Iterator

from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import Legend, grey

# The set's page writes these as #505050 and so on, but the files hold them as decimal numbers.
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
ENDING = "_watershed_mask"


def read(intake: Intake) -> Iterator[Frame]:
    pictures = {(file.folder, file.stem): file for file in intake.tree.pictures}
    masks = {
        (folder, stem.removesuffix(ENDING)): file for (folder, stem), file in pictures.items() if stem.endswith(ENDING)
    }
    intake.missing_images.update(
        mask.name for key, mask in masks.items() if key not in pictures and "video" in mask.name
    )
    folders = {folder for folder, stem in masks if (folder, stem) in pictures}
    if not folders:
        return
    targets = intake.meanings.resolve(CODES.values(), "CholecSeg8k")
    # 255 rims each mask and parts its regions, and 0 is where the watershed gave no class.
    legend = Legend({grey(code): targets[name] for code, name in CODES.items()}, rest="ignore")
    for key, image in pictures.items():
        if image.folder in folders and not image.stem.endswith("_mask"):
            videos = re.findall(r"video\d+", "/".join(image.key))
            yield from intake.masked(image, [(masks.get(key), legend)], case=videos[-1] if videos else None)
