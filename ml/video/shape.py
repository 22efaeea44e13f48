"""How a stored frame is meant to be shown."""

import struct
from dataclasses import dataclass, replace

import av

from ml.video.source import DICOM_ASPECT, has_loose_clock
from ml.view import Size


@dataclass(frozen=True)
class Shape:
    stored: Size
    pixel_aspect: float
    transposed: bool = False  # applied before the flips
    flipped_across: bool = False
    flipped_down: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame, stream: av.VideoStream) -> "Shape":
        """The shape of the first frame that is decoded from a newly opened stream."""
        shape = cls((frame.width, frame.height), _pixel_aspect(stream))
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return shape
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))  # shown x = a·x + c·y, and shown y = b·x + d·y
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        return replace(shape, transposed=transposed, flipped_across=across < 0, flipped_down=down < 0)

    def following(self, frame: av.VideoFrame, stream: av.VideoStream) -> "Shape":
        """The shape of a later frame."""
        size = (frame.width, frame.height)
        return self if size == self.stored else replace(self, stored=size, pixel_aspect=_pixel_aspect(stream))

    @property
    def displayed(self) -> Size:
        width, height = round(self.stored[0] * self.pixel_aspect), self.stored[1]
        return (height, width) if self.transposed else (width, height)


def _pixel_aspect(stream: av.VideoStream) -> float:
    """A broadcast stream states it anew with each size; in other files the header has the last word.

    In DICOM, what an MPEG stream says outranks the attributes (PS3.5 8.2). A JPEG's header does not: encoders write
    1:1 there whatever the shape.
    """
    own = stream.codec_context.sample_aspect_ratio if has_loose_clock(stream) else stream.sample_aspect_ratio
    wrapped = float(stream.container.metadata[DICOM_ASPECT])
    stated = (wrapped, own) if stream.name == "mjpeg" else (own, wrapped)
    return next((float(aspect) for aspect in stated if aspect and 1 / 4 <= aspect <= 4), 1)
