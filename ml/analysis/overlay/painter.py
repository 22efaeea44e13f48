"""Draws the overlay directly on the planes of YUV 4:2:0 frames, which avoids two colour conversions."""

from collections import deque
from collections.abc import Sequence
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ml.analysis.overlay.outline import trace_contours
from ml.analysis.report import style
from ml.analysis.report.style import BLOOD_COLOUR, INSTRUMENT_COLOUR, Colour
from ml.bleeding.observation import Mark
from ml.video.scaling import Planes
from ml.view import Box, Geometry, Size, View

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
SHIFT = 4  # OpenCV takes fractions of a pixel as fixed-point numbers

CURVE_S = 6.0  # at most the warm-up before a chunk, so that the curve is continuous across chunks
NOT_MEASURED = {"no_picture": "No picture", "outside": "Outside the body"}
GREY: Colour = (110, 110, 110)
INSTRUMENT_TINT = 0.2  # blood is not tinted, because its colour distinguishes fresh blood from clot
ARROW_GAIN = 6  # flow is only a few pixels, too short to see unscaled
RING = np.exp(2j * np.pi * np.arange(20) / 20)


@cache
def to_yuv(colour: Colour) -> tuple[float, float, float]:
    red, green, blue = (channel / 255 for channel in colour)
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    return 16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8556, 128 + 224 * (red - luma) / 1.5748


class Paths:
    """Polylines in frame pixels, converted to fixed point for the luma and the chroma planes."""

    def __init__(self, points: np.ndarray | Sequence[tuple[float, float]], ends: Sequence[int] | None = None) -> None:
        """Split `points` into several polylines at the indices in `ends`."""
        points = np.asarray(points)
        ends = [len(points)] if ends is None else ends
        luma = (points * 2**SHIFT).astype(np.int32)
        chroma = (luma - 2**SHIFT // 2) // 2
        cuts = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self.luma, self.chroma = [luma[cut] for cut in cuts], [chroma[cut] for cut in cuts]


def draw_paths(planes: Planes, paths: Paths, colour: Colour, closed: bool = False, weight: int = 1) -> None:
    luma, *chromas = to_yuv(colour)
    cv2.polylines(planes[0], paths.luma, closed, (luma,), weight, cv2.LINE_AA, SHIFT)
    for plane, level in zip(planes[1:], chromas, strict=True):
        cv2.polylines(plane, paths.chroma, closed, (level,), max(1, weight // 2), cv2.LINE_AA, SHIFT)


def tint_region(planes: Planes, paths: Paths, colour: Colour, strength: float) -> None:
    """Blend the chroma inside closed paths towards `colour`. Luma is unchanged, so detail stays visible."""
    left, top, width, height = cv2.boundingRect(np.concatenate(paths.chroma) >> SHIFT)
    right, bottom, left, top = left + width + 1, top + height + 1, max(left, 0), max(top, 0)
    patches = [plane[top:bottom, left:right] for plane in planes[1:]]
    if not patches[0].size:
        return
    inside = np.zeros(patches[0].shape, np.uint8)
    corner = np.array([left << SHIFT, top << SHIFT], np.int32)
    cv2.fillPoly(inside, [path - corner for path in paths.chroma], (255,), cv2.LINE_8, SHIFT)
    for patch, level in zip(patches, to_yuv(colour)[1:], strict=True):
        cv2.copyTo(_blend(patch, level, strength), inside, patch)


def blend_box(planes: Planes, box: Box, colour: Colour, strength: float) -> None:
    """Blend `colour` over a box whose coordinates and size are even."""
    for plane, level, step in zip(planes, to_yuv(colour), (1, 2, 2), strict=True):
        left, top, width, height = (number // step for number in box)
        patch = plane[top : top + height, left : left + width]
        if patch.size:
            patch[:] = _blend(patch, level, strength)


def draw_text(planes: Planes, text: str, left: int, top: int, size: int) -> None:
    """Draw white text, for use on a dark background. Text beyond the frame is clipped."""
    letters = render_text(text, size)
    patch = planes[0][top : top + letters.shape[0], left : left + letters.shape[1]]
    np.maximum(patch, letters[: patch.shape[0], : patch.shape[1]], out=patch)


@lru_cache(maxsize=512)
def render_text(text: str, size: int) -> np.ndarray:
    """Return a luma image of the text in white."""
    font = _font(size)
    image = Image.new("L", (int(font.getlength(text)) + 1, sum(font.getmetrics())))
    ImageDraw.Draw(image).text((0, 0), text, round(to_yuv(WHITE)[0]), font)
    return np.asarray(image)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(style.BOLD_FONT, size, layout_engine=ImageFont.Layout.BASIC)


def _blend(patch: np.ndarray, level: float, strength: float) -> np.ndarray:
    return cv2.convertScaleAbs(patch, alpha=1 - strength, beta=level * strength)


class Painter:
    def __init__(self, geometry: Geometry, size: Size) -> None:
        """`size` is the size of the overlay frames, which show the whole displayed image."""
        self._geometry = geometry
        self._zoom = np.divide(size, geometry.display_size)
        self._unit = max(3.0, min(size) / 72)  # the radius of a source's ring
        self._weight = 2 if min(size) >= 480 else 1
        self._panel = Panel(size, int(np.count_nonzero(geometry.field)))

    def warm_up(self, view: View) -> None:
        """Add a warm-up frame from before the chunk to the panel's curve, without drawing it."""
        self._panel.record(view)

    def paint(self, planes: Planes, view: View, marks: Sequence[Mark] = ()) -> None:
        """Draw the view's masks, the marks and the panel on `planes`, in place."""
        self._panel.record(view)
        self._draw_mask(planes, view.instrument, INSTRUMENT_COLOUR, INSTRUMENT_TINT)
        self._draw_mask(planes, view.blood, BLOOD_COLOUR)
        for mark in marks:
            self._draw_roi(planes, mark.roi)
            self._draw_flow(planes, mark.arrows)
            self._draw_source(planes, mark.source)
        self._panel.draw(planes, view)

    def _draw_mask(self, planes: Planes, mask: np.ndarray | None, colour: Colour, strength: float = 0) -> None:
        if mask is None or not mask.any():
            return
        points, ends = trace_contours(mask)
        displayed = points * self._geometry.scale + self._geometry.to_display(0, 0)
        edges = Paths(self._display_to_frame_coords(displayed), ends)
        if strength:
            tint_region(planes, edges, colour, strength)
        draw_paths(planes, edges, colour, closed=True)

    def _draw_roi(self, planes: Planes, roi: Box) -> None:
        """Draw the corners of the ROI, which hide less than a full box."""
        (left, top), (right, bottom) = self._display_to_frame_coords([roi[:2], np.add(roi[:2], roi[2:])])
        arm = min(2 * self._unit, (right - left) / 3, (bottom - top) / 3)
        corners = [
            point
            for x, across in ((left, arm), (right, -arm))
            for y, down in ((top, arm), (bottom, -arm))
            for point in ((x + across, y), (x, y), (x, y + down))
        ]
        self._draw_in_white(planes, Paths(corners, range(3, 13, 3)))

    def _draw_flow(self, planes: Planes, arrows: np.ndarray) -> None:
        tails = self._display_to_frame_coords(arrows[:, :2]) @ (1, 1j)
        shafts = arrows[:, 2:] * self._zoom @ (1, 1j) * ARROW_GAIN
        visible = abs(shafts) >= self._unit / 2
        if not visible.any():
            return
        tails, lengths = tails[visible], abs(shafts[visible])
        headings = shafts[visible] / lengths
        heads, barbs = tails + headings * np.minimum(lengths, 5 * self._unit), headings * self._unit / 2
        points = np.column_stack([tails, heads, heads - barbs * (1 + 0.6j), heads, heads - barbs * (1 - 0.6j)]).ravel()
        draw_paths(planes, Paths(np.column_stack([points.real, points.imag]), range(5, len(points) + 1, 5)), WHITE)

    def _draw_source(self, planes: Planes, source: tuple[float, float]) -> None:
        ring = np.column_stack([RING.real, RING.imag]) * self._unit + self._display_to_frame_coords(source)
        self._draw_in_white(planes, Paths(ring), closed=True)

    def _draw_in_white(self, planes: Planes, paths: Paths, closed: bool = False) -> None:
        """Draw white lines with a black edge, so that they are visible on glare and gauze."""
        draw_paths(planes, paths, BLACK, closed, self._weight + 2)
        draw_paths(planes, paths, WHITE, closed, self._weight)

    def _display_to_frame_coords(self, displayed: np.ndarray | Sequence) -> np.ndarray:
        return (np.asarray(displayed) + 0.5) * self._zoom - 0.5


class Panel:
    def __init__(self, size: Size, field_pixels: int) -> None:
        self._field_pixels = max(1, field_pixels)
        self._text = max(9, round(min(size) / 48))
        self._line = 2 * round(self._text * 0.68)
        self._margin = 2 * round(self._text / 4)
        self._width = 2 * round(self._text * 4.8)
        self._recent: deque[tuple[float, float]] = deque()  # time and occupancy, NaN where not measured

    def record(self, view: View) -> None:
        """Add the frame's blood fraction to the panel's curve, and drop points that are too old."""
        measured = self._field_pixels - (0 if view.excluded is None else np.count_nonzero(view.excluded))
        share = np.nan if view.blood is None or not measured else np.count_nonzero(view.blood) / measured
        self._recent.append((view.time_s, share))
        while self._recent[0][0] <= view.time_s - CURVE_S:
            self._recent.popleft()

    def draw(self, planes: Planes, view: View) -> None:
        rows: list[tuple[Colour | None, str]] = [(None, style.format_time(view.time_s, tenths=True))]
        if view.status != "ok":
            rows.append((None, NOT_MEASURED[view.status]))
        if view.instrument is not None:
            rows.append((INSTRUMENT_COLOUR, "Instrument"))
        if view.blood is not None:
            rows.append((BLOOD_COLOUR, f"Blood {style.format_percent(self._recent[-1][1])}"))

        margin, line = self._margin, self._line
        height = (len(rows) + (0 if view.blood is None else 2)) * line
        blend_box(planes, (margin, margin, self._width + 2 * margin, height + 2 * margin), BLACK, 0.7)
        for number, (colour, text) in enumerate(rows):
            left, top = 2 * margin, 2 * margin + number * line
            if colour:
                side = 2 * round(self._text / 3)
                blend_box(planes, (left, top + 2 * ((line - side) // 5), side, side), colour, 1)
                left += side + margin
            draw_text(planes, text, left, top, self._text)
        if view.blood is not None:
            self._draw_curve(planes, 2 * margin + height - 2 * line + margin // 2, 2 * margin + height)

    def _draw_curve(self, planes: Planes, top: int, bottom: int) -> None:
        times, shares = np.array(self._recent).T
        axis_max = style.occupancy_axis_max(np.nanmax(shares))
        label, label_size = f"{axis_max * 100:.0f}\u00a0%", max(8, self._text * 2 // 3)
        left = 2 * self._margin
        right = left + self._width - render_text("100\u00a0%", label_size).shape[1]
        draw_text(planes, label, right + 3, top - label_size // 2, label_size)
        draw_paths(planes, Paths([(left, top), (right, top), (left, bottom), (right, bottom)], [2, 4]), GREY)

        measured = np.flatnonzero(~np.isnan(shares))
        ends = [*(np.flatnonzero(np.diff(measured) > 1) + 1), len(measured)]
        xs = right - (times[-1] - times[measured]) / CURVE_S * (right - left)
        ys = bottom - shares[measured] / axis_max * (bottom - top)
        draw_paths(planes, Paths(np.column_stack([xs, ys]), ends), BLOOD_COLOUR)
