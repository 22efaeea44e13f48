"""Finds the video stream that a DICOM file wraps."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom.encaps import parse_basic_offsets, parse_fragments
from pydicom.filereader import read_file_meta_info
from pydicom.uid import JPEGBaseline8Bit, MPEGTransferSyntaxes

from ml.errors import BadInput
from ml.video.spans import Span

PIXEL_DATA = b"\xe0\x7f\x10\x00"
INTERVALS = ("FrameTime", "FrameTimeVector")  # in milliseconds
RATES = ("CineRate", "RecommendedDisplayFrameRate")
PIXEL_SIDES = ("PixelAspectRatio", "PixelSpacing")  # a pixel's height, then its width


@dataclass(frozen=True)
class Wrapped:
    spans: list[Span]
    format: str | None  # None where the stream says what it is
    rate: float | None  # frames a second, for a stream with no clock of its own
    pixel_aspect: float | None  # width ÷ height


def unwrap(file: BinaryIO, name: str) -> Wrapped:
    """Reads no field but the encoding, the frame rate and the pixels' shape."""
    spans, rate, pixel_aspect = [], None, None
    try:
        with warnings.catch_warnings(action="ignore"):
            # The encoding is asked first, since pydicom inflates a deflated file whole.
            syntax = read_file_meta_info(file.name).TransferSyntaxUID
            if syntax in (*MPEGTransferSyntaxes, JPEGBaseline8Bit):
                file.seek(0)
                tags = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=[*INTERVALS, *RATES, *PIXEL_SIDES])
                rate, pixel_aspect = _rate(tags), _pixel_aspect(tags)
                if (rate or syntax != JPEGBaseline8Bit) and file.read(12).startswith(PIXEL_DATA):
                    spans = _fragments(file)
    except Exception:  # pydicom raises many kinds on a broken file
        raise BadInput(f"{name}: the DICOM file is damaged") from None
    if not spans:
        raise BadInput(f"{name}: the DICOM file holds no MPEG-2, H.264, HEVC or JPEG video")
    return Wrapped(spans, "mjpeg" if syntax == JPEGBaseline8Bit else None, rate, pixel_aspect)


def _rate(tags: pydicom.Dataset) -> float | None:
    """Of the ways in which the standard lets it be stated, the first that is plausible."""
    intervals = (np.array(tags.get(name) or 0, float) for name in INTERVALS)  # a vector starts with 0
    rates = [1000 / float(steps[steps > 0].mean()) for steps in intervals if (steps > 0).any()]
    rates += [float(tags.get(name) or 0) for name in RATES]
    return next((rate for rate in rates if 0.001 <= rate <= 10_000), None)


def _pixel_aspect(tags: pydicom.Dataset) -> float | None:
    for name in PIXEL_SIDES:
        with suppress(TypeError, ValueError, ZeroDivisionError):  # absent, or not two sizes
            height, width = map(float, tags.get(name, ()))
            return width / height
    return None


def _fragments(file: BinaryIO) -> list[Span]:
    parse_basic_offsets(file)
    spans = []
    for offset in parse_fragments(file)[1]:
        file.seek(offset + 4)
        spans.append((offset + 8, int.from_bytes(file.read(4), "little")))
    return spans
