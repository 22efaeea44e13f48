"""Draws the PDF's key frames and blood heat map."""

from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

import numpy as np
from reportlab.lib.colors import Color, black, white
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from ml.analysis.overlay.outline import MAX_KEY_FRAME_OFFSET_S, trace_contours
from ml.analysis.report.pdf import theme
from ml.analysis.report.pdf.charts import draw_label
from ml.analysis.report.pdf.theme import Drawing
from ml.analysis.report.style import BLOOD_COLOUR, format_time, occupancy_axis_max
from ml.analysis.report.types import Point
from ml.bleeding.observation import Observation
from ml.datasets.images import to_jpeg
from ml.view import Geometry

KeyFrames = Callable[[float], tuple[Observation, np.ndarray] | None]
"""Returns the stored key frame nearest a time: its observation, and its RGB image at the working size."""

SAME_VIEW_S = 1.0  # a source is drawn only on a frame this near its episode's start, since the camera moves
LEADS_S = (2, 6, 11)  # with no blood in view, key frames are ten seconds apart
MAP_COLOURS = ((243, 245, 247), (246, 200, 150), (214, 84, 60), (110, 12, 30))  # from never to most often


class _KeyFrame(NamedTuple):
    time_s: float
    jpeg: bytes
    edges: tuple[np.ndarray, list[int]] | None


class FrameRenderer:
    def __init__(self, geometry: Geometry, key_frame: KeyFrames) -> None:
        self.geometry, self._key_frame = geometry, key_frame
        self._cache: dict[float, _KeyFrame | None] = {}

    def fit_size(self, width: float, height: float) -> tuple[float, float]:
        """Return the largest size within `width` × `height` that has the field's aspect ratio."""
        _, _, across, down = self.geometry.box
        zoom = min(width / across, height / down)
        return across * zoom, down * zoom

    def key_frame(
        self, time_s: float, size: tuple[float, float], caption: str = "", source: Point | None = None
    ) -> Drawing:
        """Draw a key frame with its blood outlined, and a ring around `source`, a point in the frame at `time_s`."""

        def paint(canvas: Canvas) -> None:
            if (frame := self._load_key_frame(time_s)) is None:
                canvas.setFillColor(theme.PAPER)
                canvas.rect(0, 0, *size, stroke=0, fill=1)
                draw_label(canvas, size[0] / 2, size[1] / 2, "no picture kept", "centre")
                return
            canvas.drawImage(ImageReader(BytesIO(frame.jpeg)), 0, 0, *size)
            if frame.edges:
                self._draw_outline(canvas, size, *frame.edges)
            if source and abs(frame.time_s - time_s) <= SAME_VIEW_S:
                for colour, weight in ((black, 2.2), (white, 1.1)):
                    canvas.setStrokeColor(colour)
                    canvas.setLineWidth(weight)
                    canvas.circle(*self._to_page_coords(source, size), 5)
            label = f"{caption} {format_time(frame.time_s, tenths=True)}".strip()
            canvas.setFillColor(theme.INK)
            canvas.rect(0, 0, canvas.stringWidth(label, theme.REGULAR, 7) + 8, 11, stroke=0, fill=1)
            draw_label(canvas, 4, 3, label, colour=white)

        return Drawing(*size, paint)

    def time_before(self, time_s: float) -> float | None:
        """Return the time of a key frame shortly before `time_s`, or None if there is none."""
        frames = (self._load_key_frame(max(0, time_s - lead_s)) for lead_s in LEADS_S)
        return next((frame.time_s for frame in frames if frame and frame.time_s < time_s), None)

    def blood_map(self, shares: np.ndarray, size: tuple[float, float], sources: dict[int, Point]) -> Drawing:
        """Draw a heat map of `shares` (how often each working pixel was blood), with a colour bar on its right."""
        scale_max = occupancy_axis_max(float(shares.max()))
        heat_map = _apply_colour_map(shares / scale_max)
        heat_map[~self.geometry.field] = 255

        def paint(canvas: Canvas) -> None:
            canvas.drawImage(ImageReader(BytesIO(to_jpeg(heat_map))), 0, 0, *size)
            scale = _apply_colour_map(np.linspace(1, 0, 64)[:, None].repeat(8, 1))
            canvas.drawImage(ImageReader(BytesIO(to_jpeg(scale))), size[0] + 12, 3, 7, size[1] - 6)
            for part in (0, 0.5, 1):
                draw_label(canvas, size[0] + 23, part * (size[1] - 6) + 0.5, f"{part * scale_max * 100:g} %")
            for number, source in sources.items():
                x, y = self._to_page_coords(source, size)
                canvas.setFillColor(theme.INK)
                canvas.circle(x, y, 6, stroke=0, fill=1)
                draw_label(canvas, x, y - 2.4, str(number), "centre", white, theme.BOLD)

        return Drawing(size[0] + 50, size[1], paint)

    def _load_key_frame(self, time_s: float) -> _KeyFrame | None:
        if time_s not in self._cache:
            self._cache[time_s] = None
            if (found := self._key_frame(time_s)) and abs(found[0].time_s - time_s) <= MAX_KEY_FRAME_OFFSET_S:
                observation, rgb = found
                blood = observation.blood
                edges = trace_contours(blood) if blood is not None and blood.any() else None
                self._cache[time_s] = _KeyFrame(observation.time_s, to_jpeg(rgb), edges)
        return self._cache[time_s]

    def _draw_outline(self, canvas: Canvas, size: tuple[float, float], points: np.ndarray, ends: list[int]) -> None:
        shares = np.clip((points + 0.5) / self.geometry.size, 0, 1)
        steps = [f"{x * size[0]:.1f} {(1 - y) * size[1]:.1f}" for x, y in shares.tolist()]
        canvas.setStrokeColor(Color(*np.divide(BLOOD_COLOUR, 255)))
        canvas.setLineWidth(0.7)
        canvas.setLineJoin(1)
        for start, end in zip([0, *ends], ends, strict=False):
            canvas.addLiteral(f"{steps[start]} m {' l '.join(steps[start:end])} l s")

    def _to_page_coords(self, point: Point, size: tuple[float, float]) -> tuple[float, float]:
        left, top, width, height = self.geometry.box
        across, down = np.clip(((point.x - left) / width, (point.y - top) / height), 0, 1)
        return across * size[0], (1 - down) * size[1]


def _apply_colour_map(levels: np.ndarray) -> np.ndarray:
    stops = np.linspace(0, 1, len(MAP_COLOURS))
    return np.dstack([np.interp(levels, stops, channel) for channel in np.transpose(MAP_COLOURS)]).astype(np.uint8)
