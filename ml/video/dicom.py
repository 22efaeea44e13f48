"""Finds the video stream that a DICOM file wraps."""

import warnings
from dataclasses import dataclass
from typing import BinaryIO

import pydicom
from pydicom.encaps import parse_basic_offsets, parse_fragments
from pydicom.uid import JPEGBaseline8Bit, MPEGTransferSyntaxes

from ml.errors import BadInput
from ml.video.spans import Span

PIXEL_DATA = b"\xe0\x7f\x10\x00"


@dataclass(frozen=True)
class Wrapped:
    spans: list[Span]
    format: str | None  # None where the stream says what it is
    rate: float | None  # frames a second, for a stream with no clock of its own


def unwrap(file: BinaryIO, name: str) -> Wrapped:
    """Reads no field but the encoding and the frame rate."""
    file.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            tags = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=["FrameTime", "CineRate"])
            syntax = tags.file_meta.TransferSyntaxUID
            rate = 1000 / float(tags.FrameTime) if tags.get("FrameTime") else float(tags.get("CineRate") or 0)
        is_video = syntax in MPEGTransferSyntaxes or (syntax == JPEGBaseline8Bit and rate > 0)
        spans = _fragments(file) if is_video and file.read(12).startswith(PIXEL_DATA) else []
    except Exception:  # pydicom raises many kinds on a broken file
        raise BadInput(f"{name}: the DICOM file is damaged") from None
    if not spans:
        raise BadInput(f"{name}: the DICOM file holds no MPEG-2, H.264, HEVC or JPEG video")
    return Wrapped(spans, "mjpeg" if syntax == JPEGBaseline8Bit else None, rate if rate > 0 else None)


def _fragments(file: BinaryIO) -> list[Span]:
    parse_basic_offsets(file)
    spans = []
    for offset in parse_fragments(file)[1]:
        file.seek(offset + 4)
        spans.append((offset + 8, int.from_bytes(file.read(4), "little")))
    return spans
