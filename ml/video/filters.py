"""The FFmpeg filters that bring any frame to one form: upright, square pixels, 8-bit 4:2:0 in limited-range BT.709."""

from dataclasses import dataclass
from typing import Literal

import av
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from ml.video.shape import Shape
from ml.video.tone_mapping import CHROMATICITIES, HDR_TRANSFERS
from ml.view import Size

Stereo = Literal["side_by_side", "top_and_bottom"]
Filter = tuple[str, str]  # name, arguments

RGB, BT709, BT601, BT2020, BT2020_CONSTANT_LUMINANCE = 0, 1, 6, 9, 10  # FFmpeg's numbers for colour matrices
KNOWN_MATRICES = {BT709, 4, 5, BT601, 7, BT2020}
STANDARD_DEFINITION = 576  # lines
MOST_STRETCH = 0.02  # shapes that differ by less are the same
BT2020_TRANSFERS = {*HDR_TRANSFERS, ColorTrc.BT2020_10, ColorTrc.BT2020_12}
TONE_MAP: Filter = ("haldclut", "clut=first")  # its second input takes the lookup table


@dataclass(frozen=True)
class Layout:
    """What a case shows. It holds for all its frames."""

    display_size: Size
    stereo: Stereo | None = None

    def scaled_to(self, lines: int) -> Size:
        """Even sides, in the displayed shape, of at most so many lines."""
        scale = min(1, lines / self.display_size[1])
        width, height = (max(2, round(side * scale) // 2 * 2) for side in self.display_size)
        return width, height


def eye_size(size: Size, stereo: Stereo | None) -> Size:
    """The displayed size of one eye. Two eyes squeezed into one ordinary frame are stretched out again."""
    width, height = size
    if stereo == "side_by_side" and width / 2 >= height:
        return width // 2, height
    if stereo == "top_and_bottom" and width / (height / 2) <= 2.2:
        return width, height // 2
    return size


def label_colours(frame: av.VideoFrame, shape: Shape, stereo: Stereo | None) -> None:
    """Fill in the colour tags that the file leaves out, from those that it states.

    With no tags at all, a frame is BT.709 above standard definition and BT.601 otherwise, as in players.
    """
    if frame.colorspace == BT2020_CONSTANT_LUMINANCE:  # FFmpeg cannot convert it, and this matrix is the nearest
        frame.colorspace = BT2020
    frame.color_primaries = _primaries(frame)
    if frame.format.is_rgb or frame.format.has_palette or frame.format.name.startswith("xyz"):
        frame.colorspace, frame.color_range = RGB, ColorRange.JPEG
    elif frame.colorspace not in KNOWN_MATRICES:
        if frame.color_primaries == ColorPrimaries.BT2020:
            frame.colorspace = BT2020
        else:
            frame.colorspace = BT709 if min(eye_size(shape.displayed, stereo)) > STANDARD_DEFINITION else BT601
    if frame.color_range != ColorRange.JPEG:
        frame.color_range = ColorRange.JPEG if frame.format.name.startswith("yuvj") else ColorRange.MPEG
    if frame.color_trc not in HDR_TRANSFERS:
        frame.color_trc = ColorTrc.BT709


def _primaries(frame: av.VideoFrame) -> int:
    if frame.color_primaries in CHROMATICITIES:
        return frame.color_primaries
    if frame.color_primaries in (0, ColorPrimaries.UNSPECIFIED):  # some encoders write the reserved value 0
        has_matrix = frame.colorspace in KNOWN_MATRICES
        if frame.colorspace == BT2020 or (not has_matrix and frame.color_trc in BT2020_TRANSFERS):
            return ColorPrimaries.BT2020
    return ColorPrimaries.BT709  # those of standard definition are too close to it to be worth converting


def normalising(frame: av.VideoFrame, shape: Shape, layout: Layout, size: Size, interlaced: bool) -> list[Filter]:
    """For frames like this one, whose colours are labelled."""
    filters = [("bwdif", "mode=send_frame:deint=interlaced")] * interlaced
    filters += [("transpose", "cclock_flip")] * shape.transposed
    filters += [("hflip", "")] * shape.flipped_across + [("vflip", "")] * shape.flipped_down
    if layout.stereo:
        filters.append(("crop", "iw/2:ih:0:0" if layout.stereo == "side_by_side" else "iw:ih/2:0:0"))
    width, height = _fitted(eye_size(shape.displayed, layout.stereo), layout.display_size, size)
    filters += _scaling(frame, width, height)
    if (width, height) != size:
        filters.append(("pad", f"{size[0]}:{size[1]}:-1:-1"))
    return [*filters, ("sidedata", "mode=delete")]  # the encoder would pass on captions and a stereo flag


def _scaling(frame: av.VideoFrame, width: int, height: int) -> list[Filter]:
    scale, to_420 = f"{width}:{height}:flags=area", ("format", "yuv420p")
    to_video = "out_color_matrix=bt709:out_range=tv"
    if frame.color_trc in HDR_TRANSFERS:  # tone mapping is costly, so scale first
        to_rgb = ("format", "gbrpf32")  # FFmpeg 9.1 gives wrong colours on this path with rgb48 or gbrp16
        retag = ("setparams", "color_primaries=bt709:color_trc=bt709")
        return [("scale", f"{scale}+full_chroma_int"), to_rgb, TONE_MAP, retag, ("scale", to_video), to_420]
    is_grey = len(frame.format.components) < 3 and not frame.format.has_palette  # as in near infrared
    if frame.color_primaries != ColorPrimaries.BT709 and not is_grey:
        # Saturated reds magnify rounding errors when the gamut is narrowed, so keep 10 bits until then.
        to_yuv = f"{scale}:{to_video}" if frame.colorspace == RGB else scale
        return [("scale", to_yuv), ("format", "yuv420p10"), ("colorspace", "all=bt709:range=tv:format=yuv420p")]
    if is_grey or frame.colorspace == RGB or (frame.colorspace, frame.color_range) == (BT709, ColorRange.MPEG):
        return [("scale", f"{scale}:{to_video}"), to_420]
    # Left to itself, scale would change the matrix by way of RGB, at many times the cost.
    return [("scale", f"{scale}:out_range={frame.color_range}"), to_420, ("colorspace", "all=bt709:range=tv")]


def _fitted(own: Size, display: Size, size: Size) -> Size:
    """A frame of another shape than the case's first keeps its shape, between black bars."""
    wider = (own[0] / own[1]) / (display[0] / display[1])
    if abs(wider - 1) <= MOST_STRETCH:
        return size
    width, height = (size[0], size[1] / wider) if wider > 1 else (size[0] * wider, size[1])
    return max(2, round(width / 2) * 2), max(2, round(height / 2) * 2)
