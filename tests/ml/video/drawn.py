"""Helpers that draw small test recordings and save them as recorders do."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from ml.video.filters import Layout
from ml.video.scaling import Framing, scale_frames
from ml.video.source import Part

SIZE = (192, 112)
TISSUE, BLOOD, STEEL, ROOM = (200, 125, 115), (130, 15, 20), (130, 150, 185), (90, 130, 95)
BITS = 10
QUICK = {"libx264": {"preset": "veryfast", "crf": "16"}, "libx265": {"x265-params": "log-level=none:keyint=12"}}


@cache
def shading(size=SIZE, seed=0):
    rng = np.random.default_rng(seed)
    layers = (rng.standard_normal((size[1] // cell + 2, size[0] // cell + 2)) for cell in (24, 8, 3))
    return 1 + 0.07 * sum(cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers)[..., None]


def textured(colour=TISSUE, size=SIZE, seed=0):
    """Return an image of one colour with tissue-like shading."""
    return np.clip(shading(size, seed) * colour, 0, 255).astype(np.uint8)


def numbered(number, size=SIZE):
    """Return an image of tissue with `number` drawn in binary across its top quarter."""
    picture = textured(size=size)
    for bit, cell in enumerate(np.array_split(picture[: size[1] // 4], BITS, axis=1)):
        cell[:] = 220 if number >> bit & 1 else 70
    return picture


def read_frame_number(rgb):
    """Read the binary frame number from a test image."""
    cells = np.array_split(rgb[2 : len(rgb) // 5], BITS, axis=1)
    return sum(int(np.median(cell) > 145) << bit for bit, cell in enumerate(cells))


def save(path, pictures, codec="libx264", rate=25, times=None, options=None, container=None, edit=None, **stream):
    """Encode images as a video. `stream` sets encoder attributes, `container` goes to av.open, and `edit` is a hook."""
    pictures = list(pictures)
    stream = {"pix_fmt": "yuv420p", "gop_size": 12, "bit_rate": 0 if codec in QUICK else 2_000_000} | stream
    with av.open(str(path), "w", **(container or {})) as file:
        video = file.add_stream(codec, rate, QUICK.get(codec, {}) | (options or {}))
        video.codec_context.height, video.codec_context.width = pictures[0].shape[:2]
        video.codec_context.thread_count = 1
        tick = video.codec_context.time_base = 1 / Fraction(rate) if times is None else Fraction(1, 1000)
        for name, value in stream.items():
            setattr(video.codec_context, name, value)
        if edit:
            edit(file, video)
        matrix = {1: "itu709", 9: "bt2020"}.get(stream.get("colorspace"), "itu601")
        full = stream.get("color_range") == 2 or stream["pix_fmt"].startswith(("yuvj", "rgb", "bgr"))
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame = frame.reformat(format=stream["pix_fmt"], dst_colorspace=matrix, dst_color_range=1 + full, threads=1)
            frame.pts, frame.time_base = number if times is None else round(times[number] / tick), tick
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return part_of(path)


def as_jpegs(pictures):
    return [cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes() for picture in pictures]


def save_dicom(path, frames, syntax, **fields):
    """Write a DICOM video. `frames` holds JPEG images, or one whole stream."""
    tags = Dataset()
    tags.file_meta = FileMetaDataset()
    tags.file_meta.TransferSyntaxUID = syntax
    tags.SOPClassUID, tags.SOPInstanceUID = uid.VideoEndoscopicImageStorage, "1.2.3"
    tags.update(fields | {"PixelData": encapsulate(frames, fragments_per_frame=3)})
    tags.save_as(path, enforce_file_format=True)
    return part_of(path)


def part_of(path):
    return Part(path, path.name)


def shown(recording, wanted=None, size=SIZE, stereo=None, threads=1):
    """Decode a recording, and return its scaled frames by number."""
    wanted = np.arange(len(recording.times)) if wanted is None else np.array(wanted)
    framing = Framing(Layout(size, stereo), size, (0, 0, *size), size)
    return {picture.number: picture for picture in scale_frames(recording.frames(wanted, threads), framing)}
