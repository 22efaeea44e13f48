"""FFmpeg filters that convert any frame to one form: upright, square pixels, 8-bit 4:2:0, limited-range BT.709."""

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
MAX_ASPECT_ERROR = 0.02  # aspect ratios that differ by less count as equal
BT2020_TRANSFERS = {*HDR_TRANSFERS, ColorTrc.BT2020_10, ColorTrc.BT2020_12}
TONE_MAP: Filter = ("haldclut", "clut=first")  # its second input takes the lookup table


@dataclass(frozen=True)
class Layout:
    """The display size and stereo layout, which are the same for all frames of a case."""

    display_size: Size
    stereo: Stereo | None = None

    def scaled_to(self, lines: int) -> Size:
        """Return the display size scaled down to at most `lines` in height, with even sides."""
        scale = min(1, lines / self.display_size[1])
        width, height = (max(2, round(side * scale) // 2 * 2) for side in self.display_size)
        return width, height


def eye_size(size: Size, stereo: Stereo | None) -> Size:
    """Return the display size of one stereo eye. Eyes that were squeezed into a normal frame get its full size."""
    width, height = size
    if stereo == "side_by_side" and width / 2 >= height:
        return width // 2, height
    if stereo == "top_and_bottom" and width / (height / 2) <= 2.2:
        return width, height // 2
    return size


def fill_colour_tags(frame: av.VideoFrame, shape: Shape, stereo: Stereo | None) -> None:
    """Fill in the colour tags that the file leaves out, from those that it states.

    With no tags at all, a frame is BT.709 above standard definition and BT.601 otherwise, as in players.
    """
    if frame.colorspace == BT2020_CONSTANT_LUMINANCE:  # FFmpeg cannot convert it, and this matrix is the nearest
        frame.colorspace = BT2020
    frame.color_primaries = _infer_primaries(frame)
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


def _infer_primaries(frame: av.VideoFrame) -> int:
    """Return the frame's colour primaries, inferred from its other tags if they are not stated."""
    if frame.color_primaries in CHROMATICITIES:
        return frame.color_primaries
    if frame.color_primaries in (0, ColorPrimaries.UNSPECIFIED):  # some encoders write the reserved value 0
        has_matrix = frame.colorspace in KNOWN_MATRICES
        if frame.colorspace == BT2020 or (not has_matrix and frame.color_trc in BT2020_TRANSFERS):
            return ColorPrimaries.BT2020
    return ColorPrimaries.BT709  # standard-definition primaries are too similar to be worth converting


def build_filters(frame: av.VideoFrame, shape: Shape, layout: Layout, size: Size, interlaced: bool) -> list[Filter]:
    """Return the filters that deinterlace, rotate, crop and scale frames like `frame`, which needs colour tags."""
    filters = [("bwdif", "mode=send_frame:deint=interlaced")] * interlaced
    filters += [("transpose", "cclock_flip")] * shape.transposed
    filters += [("hflip", "")] * shape.flipped_across + [("vflip", "")] * shape.flipped_down
    if layout.stereo:
        filters.append(("crop", "iw/2:ih:0:0" if layout.stereo == "side_by_side" else "iw:ih/2:0:0"))
    width, height = _fit_size(eye_size(shape.displayed, layout.stereo), layout.display_size, size)
    filters += _scaling_filters(frame, width, height)
    if (width, height) != size:
        filters.append(("pad", f"{size[0]}:{size[1]}:-1:-1"))
    return [*filters, ("sidedata", "mode=delete")]  # the encoder would pass on captions and a stereo flag


def _scaling_filters(frame: av.VideoFrame, width: int, height: int) -> list[Filter]:
    """Return the filters that scale a frame and convert its colours to BT.709."""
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
    # By default, `scale` converts the matrix through RGB, which is many times slower.
    return [("scale", f"{scale}:out_range={frame.color_range}"), to_420, ("colorspace", "all=bt709:range=tv")]


def _fit_size(frame_size: Size, display: Size, size: Size) -> Size:
    """Return the size at which a frame fits `size`, keeping its aspect ratio if that differs from `display`."""
    wider = (frame_size[0] / frame_size[1]) / (display[0] / display[1])
    if abs(wider - 1) <= MAX_ASPECT_ERROR:
        return size
    width, height = (size[0], size[1] / wider) if wider > 1 else (size[0] * wider, size[1])
    return max(2, round(width / 2) * 2), max(2, round(height / 2) * 2)
