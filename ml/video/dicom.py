"""Extraction of the video stream in a DICOM file, and of its timing, pixel aspect and colour space."""

import io
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pydicom
from PIL.JpegImagePlugin import JpegImageFile
from pydicom.encaps import parse_basic_offsets, parse_fragments
from pydicom.filereader import read_file_meta_info
from pydicom.tag import Tag
from pydicom.uid import JPEGBaseline8Bit, MPEGTransferSyntaxes

from ml.errors import BadInput
from ml.video.spans import Span

PIXEL_DATA = b"\xe0\x7f\x10\x00"
RATES = ("CineRate", "RecommendedDisplayFrameRate")
TIMING = ("FrameIncrementPointer", "FrameTime", "FrameTimeVector", "NumberOfFrames", *RATES)
PIXEL_SIDES = ("PixelAspectRatio", "PixelSpacing")  # a pixel's height, then its width
ATTRIBUTES = [*TIMING, *PIXEL_SIDES, "PhotometricInterpretation"]
MIN_INTERVAL_S, MAX_INTERVAL_S = 1e-4, 1000

JPEG_START = b"\xff\xd8"
MAX_JPEG_HEADER_BYTES = 2**20
# JPEG segments that tell FFmpeg what only the DICOM header says: Adobe's "no colour transform", and limited range.
RGB_SEGMENT = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
LIMITED_RANGE_SEGMENT = b"\xff\xfe\x00\x0cCS=ITU601\x00"


@dataclass(frozen=True)
class DicomVideo:
    spans: list[Span]
    format: str | None  # None if FFmpeg can detect the format
    intervals_s: np.ndarray  # between frames: one for each pair, one for all, or none
    pixel_aspect: float | None  # width ÷ height

    def frame_times(self, count: int, name: str) -> np.ndarray:
        """Return the times of `count` frames in seconds. Raise BadInput if the Frame Time Vector is too short."""
        intervals = self.intervals_s
        if len(intervals) < count - 1 and np.ptp(intervals):
            raise BadInput(f"{name}: its Frame Time Vector covers {len(intervals) + 1} frames, but it holds {count}")
        return np.append(0, np.cumsum(np.resize(intervals, count - 1)))


def read_dicom_video(file: BinaryIO, name: str) -> DicomVideo:
    """Return the video embedded in a DICOM file. Reads only the transfer syntax and `ATTRIBUTES`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # Check the transfer syntax first, since pydicom decompresses a deflated file whole.
            syntax = read_file_meta_info(file.name).TransferSyntaxUID
            if syntax in (*MPEGTransferSyntaxes, JPEGBaseline8Bit):
                file.seek(0)
                tags = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=list(ATTRIBUTES))
                if file.read(12).startswith(PIXEL_DATA) and (fragments := _read_fragments(file)):
                    if syntax == JPEGBaseline8Bit:
                        return _jpeg_video(file, fragments, tags, name)
                    return DicomVideo(list(fragments), None, _intervals_s(tags, name), _pixel_aspect(tags))
    except BadInput:
        raise
    except Exception:  # pydicom raises many kinds on a broken file
        raise BadInput(f"{name}: the DICOM file is damaged") from None
    raise BadInput(f"{name}: the DICOM file holds no MPEG-2, H.264, HEVC or baseline JPEG video")


def _jpeg_video(file: BinaryIO, fragments: list[tuple[int, int]], tags: pydicom.Dataset, name: str) -> DicomVideo:
    """Return JPEG fragments as a Motion JPEG stream, with the colour space that the DICOM header states."""
    intervals_s = _intervals_s(tags, name)
    if not intervals_s.size:
        raise BadInput(f"{name}: the DICOM file holds no video: its JPEG images have no frame time or frame rate")
    colours = tags.get("PhotometricInterpretation")
    if colours in ("MONOCHROME1", "PALETTE COLOR"):
        raise BadInput(f"{name}: its Photometric Interpretation, {colours}, is not supported: export it as MP4")
    spans: list[Span] = list(fragments)
    if colours == "RGB" and _may_hold_rgb(file, fragments):
        spans = _insert_segment(file, fragments, RGB_SEGMENT)
    elif colours in ("YBR_PARTIAL_422", "YBR_PARTIAL_420"):
        spans = _insert_segment(file, fragments, LIMITED_RANGE_SEGMENT)
    return DicomVideo(spans, "mjpeg", intervals_s, _pixel_aspect(tags))


def _may_hold_rgb(file: BinaryIO, fragments: list[tuple[int, int]]) -> bool:
    """Return whether the first frame leaves its colour space to the DICOM header.

    Devices also write RGB in the header of YCbCr JPEGs. A JFIF or Adobe segment, or subsampled chroma, shows that.
    """
    head = io.BytesIO()
    for offset, length in fragments:
        file.seek(offset)
        head.write(file.read(min(length, MAX_JPEG_HEADER_BYTES - head.tell())))
        if head.tell() == MAX_JPEG_HEADER_BYTES:
            break
    head.seek(0)
    image = JpegImageFile(head)
    samplings = {(across, down) for _, across, down, _ in image.layer}
    return len(image.layer) == 3 and len(samplings) == 1 and not {"jfif", "adobe"} & image.info.keys()


def _insert_segment(file: BinaryIO, fragments: list[tuple[int, int]], segment: bytes) -> list[Span]:
    """Return the fragments with a JPEG segment added at the start of each frame."""
    spans: list[Span] = []
    for offset, length in fragments:
        file.seek(offset)
        if length >= 2 and file.read(2) == JPEG_START:
            spans += [JPEG_START + segment, (offset + 2, length - 2)]
        else:
            spans.append((offset, length))
    return spans


def _intervals_s(tags: pydicom.Dataset, name: str) -> np.ndarray:
    """Return the frame intervals from the first plausible timing attribute, or an empty array."""
    vector, frame_time = _read_floats(tags, "FrameTimeVector") / 1000, _read_floats(tags, "FrameTime")[:1] / 1000
    # The first frame's entry should be 0. Some writers leave it out, and some fill it in.
    if vector.size and (vector[0] == 0 or vector.size == tags.get("NumberOfFrames")):
        vector = vector[1:]
    stated = [frame_time, vector] if tags.get("FrameIncrementPointer") == Tag("FrameTime") else [vector, frame_time]
    stated += [1 / rate for rate in (_read_floats(tags, keyword)[:1] for keyword in RATES) if rate.all()]
    for intervals in stated:
        if intervals.size and MIN_INTERVAL_S <= intervals.mean() <= MAX_INTERVAL_S:
            if intervals.min() < 0:
                raise BadInput(f"{name}: its Frame Time Vector holds a negative interval")
            return intervals
    return np.empty(0)


def _read_floats(tags: pydicom.Dataset, keyword: str) -> np.ndarray:
    """Return a DICOM attribute as an array of floats, which is empty if the attribute is missing."""
    value = tags.get(keyword)
    if isinstance(value, bytes):  # a value over 64 kB is stored with an unknown type, and pydicom leaves it unparsed
        value = value.strip(b"\0 ").split(b"\\")
    return np.array([] if value in (None, "") else value, float).ravel()


def _pixel_aspect(tags: pydicom.Dataset) -> float | None:
    for name in PIXEL_SIDES:
        with suppress(TypeError, ValueError, ZeroDivisionError):  # absent, or not two sizes
            height, width = map(float, tags.get(name, ()))
            return width / height
    return None


def _read_fragments(file: BinaryIO) -> list[tuple[int, int]]:
    """Return the offset and length of each fragment of the encapsulated pixel data."""
    parse_basic_offsets(file)
    spans = []
    for offset in parse_fragments(file)[1]:
        file.seek(offset + 4)
        spans.append((offset + 8, int.from_bytes(file.read(4), "little")))
    return spans
