"""EndoVis 2015 instrument segmentation: rigid instruments as pictures, and robotic ones as videos."""

from collections.abc import Iterator

import av
import numpy as np
from PIL import Image

from ml.datasets.frames import Frame, Intake
from ml.datasets.masks import BLACK, WHITE, Legend
from ml.datasets.pairing import pair_folders
from ml.datasets.tree import File
from ml.errors import BadInput
from ml.video.source import Part, container_of, open_video

LEGEND = Legend({BLACK: "background", WHITE: "instrument"}, rest="instrument")
HALF_OF_DIMMEST = 35  # the parts are 70 and 160, and the videos are lossy
EVERY = 5  # at 25 a second, the frames between add little
MOST_FRAMES, MOST_LINES = 10_000, 2160


def read(intake: Intake) -> Iterator[Frame]:
    tree = intake.tree
    for folder in tree.picture_folders:
        if folder[-1] == "raw":
            for image, mask in pair_folders(intake, folder, (*folder[:-1], "masks"), "_class").items():
                yield from intake.masked(image, [(mask, LEGEND)], case=image.folder_name(-3) if folder[1:] else None)
    for video in (file for file in tree.files if file.key[-1] == "video.avi"):
        if masks := [file for file in tree.files_in(video.folder) if file.key[-1].endswith("segmentation.avi")]:
            yield from _robotic(intake, video, masks)


def _robotic(intake: Intake, video: File, masks: list[File]) -> Iterator[Frame]:
    """Two instruments have a mask video each. The frames are written out, since samples are read in any order."""
    folder = intake.scratch / "frames" / video.name
    folder.mkdir(parents=True)
    streams = zip(_decoded(video, "rgb24"), *(_decoded(mask, "gray") for mask in masks), strict=False)
    for step, (rgb, *parts) in enumerate(streams):
        if any(part.shape != rgb.shape[:2] for part in parts):
            raise BadInput(f"{video}: its segmentation videos have another size")
        stem = f"{step * EVERY:06d}"
        image, mask = File(folder / f"{stem}.jpg", f"{video}/{stem}.jpg"), File(folder / f"{stem}.png", masks[0].name)
        Image.fromarray(rgb).save(image.path, quality=95)
        Image.fromarray((np.max(parts, axis=0) > HALF_OF_DIMMEST) * np.uint8(255)).save(mask.path)
        yield from intake.masked(image, [(mask, LEGEND)], case=video.folder_name(-2) if video.folder else None)


def _decoded(file: File, pixel_format: str) -> Iterator[np.ndarray]:
    try:
        with open_video(Part(file.path, file.name)) as stream:
            for number, frame in enumerate(container_of(stream).decode(stream)):
                assert isinstance(frame, av.VideoFrame)
                if number >= MOST_FRAMES or frame.height > MOST_LINES or frame.width > 2 * MOST_LINES:
                    raise BadInput(f"{file}: more than {MOST_FRAMES:,} frames, or larger than 4K")
                if number % EVERY == 0:
                    yield frame.to_ndarray(format=pixel_format)
    except (av.FFmpegError, IndexError):
        raise BadInput(f"{file}: the video is damaged") from None
