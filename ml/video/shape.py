"""The display geometry of a stored frame: pixel aspect ratio, rotation and flips."""

import struct
from dataclasses import dataclass, replace

import av

from ml.video.source import DICOM_ASPECT, has_unreliable_clock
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
        """Return the shape of the first frame decoded from a newly opened stream."""
        shape = cls((frame.width, frame.height), _pixel_aspect(stream))
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return shape
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))  # shown x = a·x + c·y, and shown y = b·x + d·y
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        return replace(shape, transposed=transposed, flipped_across=across < 0, flipped_down=down < 0)

    def following(self, frame: av.VideoFrame, stream: av.VideoStream) -> "Shape":
        """Return the shape of a later frame of the same stream, whose size may have changed."""
        size = (frame.width, frame.height)
        return self if size == self.stored else replace(self, stored=size, pixel_aspect=_pixel_aspect(stream))

    @property
    def displayed(self) -> Size:
        """Return the frame size after applying the pixel aspect ratio and rotation."""
        width, height = round(self.stored[0] * self.pixel_aspect), self.stored[1]
        return (height, width) if self.transposed else (width, height)


def _pixel_aspect(stream: av.VideoStream) -> float:
    """Return the stream's pixel aspect ratio, or 1 if it states no plausible one.

    A broadcast stream restates it with each size; other files use the container's header. In DICOM, an MPEG stream
    overrides the attributes (PS3.5 8.2). A JPEG header does not, because encoders always write 1:1 there.
    """
    from_stream = (stream.codec_context if has_unreliable_clock(stream) else stream).sample_aspect_ratio
    from_dicom = float(stream.container.metadata[DICOM_ASPECT])
    stated = (from_dicom, from_stream) if stream.name == "mjpeg" else (from_stream, from_dicom)
    return next((float(aspect) for aspect in stated if aspect and 1 / 4 <= aspect <= 4), 1)
