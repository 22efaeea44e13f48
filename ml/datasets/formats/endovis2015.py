"""EndoVis 2015 instrument segmentation: rigid instruments as images, and robotic instruments as videos."""

from collections.abc import Iterator

import av
import numpy as np
from PIL import Image

from ml.datasets.frames import Frame, ReadContext
from ml.datasets.masks import BLACK, WHITE, Legend
from ml.datasets.pairing import pair_folders
from ml.datasets.tree import File
from ml.errors import BadInput
from ml.video.source import Part, container_of, open_video

LEGEND = Legend({BLACK: "background", WHITE: "instrument"}, rest="instrument")
MASK_THRESHOLD = 35  # half the dimmest label: labels are 70 and 160, and the videos are lossy
FRAME_STEP = 5  # at 25 frames a second, neighbouring frames add little
MAX_FRAMES, MAX_HEIGHT = 10_000, 2160


def read(context: ReadContext) -> Iterator[Frame]:
    """Yield the frames of the rigid and robotic EndoVis 2015 datasets."""
    tree = context.tree
    for folder in tree.image_folders:
        if folder[-1] == "raw":
            for image, mask in pair_folders(context, folder, (*folder[:-1], "masks"), "_class").items():
                case = image.folder_name(-3) if folder[1:] else None
                yield from context.frames_from_masks(image, [(mask, LEGEND)], case=case)
    for video in (file for file in tree.files if file.key[-1] == "video.avi"):
        if masks := [file for file in tree.files_in(video.folder) if file.key[-1].endswith("segmentation.avi")]:
            yield from _read_robotic(context, video, masks)


def _read_robotic(context: ReadContext, video: File, masks: list[File]) -> Iterator[Frame]:
    """Yield frames from a video and its mask videos, one per instrument. Saves them as files for random access."""
    folder = context.scratch / "frames" / video.name
    folder.mkdir(parents=True)
    streams = zip(_decode_frames(video, "rgb24"), *(_decode_frames(mask, "gray") for mask in masks), strict=False)
    for step, (rgb, *parts) in enumerate(streams):
        if any(part.shape != rgb.shape[:2] for part in parts):
            raise BadInput(f"{video}: its segmentation videos have another size")
        stem = f"{step * FRAME_STEP:06d}"
        image, mask = File(folder / f"{stem}.jpg", f"{video}/{stem}.jpg"), File(folder / f"{stem}.png", masks[0].name)
        Image.fromarray(rgb).save(image.path, quality=95)
        Image.fromarray((np.max(parts, axis=0) > MASK_THRESHOLD) * np.uint8(255)).save(mask.path)
        case = video.folder_name(-2) if video.folder else None
        yield from context.frames_from_masks(image, [(mask, LEGEND)], case=case)


def _decode_frames(file: File, pixel_format: str) -> Iterator[np.ndarray]:
    """Yield every FRAME_STEP-th frame of a video as an array."""
    try:
        with open_video(Part(file.path, file.name)) as stream:
            for number, frame in enumerate(container_of(stream).decode(stream)):
                assert isinstance(frame, av.VideoFrame)
                if number >= MAX_FRAMES or frame.height > MAX_HEIGHT or frame.width > 2 * MAX_HEIGHT:
                    raise BadInput(f"{file}: more than {MAX_FRAMES:,} frames, or larger than 4K")
                if number % FRAME_STEP == 0:
                    yield frame.to_ndarray(format=pixel_format)
    except (av.FFmpegError, IndexError):
        raise BadInput(f"{file}: the video is damaged") from None
