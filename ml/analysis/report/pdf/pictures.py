"""Key frames, and the map of where blood lay."""

from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

import numpy as np
from reportlab.lib.colors import Color, black, white
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from ml.analysis.overlay.outline import outline
from ml.analysis.report.pdf import theme
from ml.analysis.report.pdf.plot import label
from ml.analysis.report.pdf.theme import Sketch
from ml.analysis.report.still import SAME_MOMENT_S
from ml.analysis.report.style import BLOOD_MARK, ceiling, clock
from ml.analysis.report.types import Point
from ml.bleeding.observation import Observation
from ml.datasets.images import to_jpeg
from ml.view import Geometry

KeyFrames = Callable[[float], tuple[Observation, np.ndarray] | None]
"""Gives the kept frame nearest a time, with its picture as RGB at the working size."""

SAME_VIEW_S = 1.0  # a source is drawn only on a frame this near its episode's start, since the camera moves
LEADS_S = (2, 6, 11)  # with no blood in view, key frames are ten seconds apart
MAP_COLOURS = ((243, 245, 247), (246, 200, 150), (214, 84, 60), (110, 12, 30))  # from never to most often


class _Still(NamedTuple):
    time_s: float
    jpeg: bytes
    edges: tuple[np.ndarray, list[int]] | None


class Pictures:
    def __init__(self, geometry: Geometry, key_frame: KeyFrames) -> None:
        self.geometry, self._key_frame = geometry, key_frame
        self._stills: dict[float, _Still | None] = {}

    def fit(self, width: float, height: float) -> tuple[float, float]:
        """The largest size within these that has the field's shape."""
        _, _, across, down = self.geometry.box
        zoom = min(width / across, height / down)
        return across * zoom, down * zoom

    def key_frame(
        self, time_s: float, size: tuple[float, float], caption: str = "", source: Point | None = None
    ) -> Sketch:
        """The picture with its blood outlined, and a ring round `source`, a point in the frame at `time_s`."""

        def paint(canvas: Canvas) -> None:
            if (still := self._still(time_s)) is None:
                canvas.setFillColor(theme.PAPER)
                canvas.rect(0, 0, *size, stroke=0, fill=1)
                label(canvas, size[0] / 2, size[1] / 2, "no picture kept", "centre")
                return
            canvas.drawImage(ImageReader(BytesIO(still.jpeg)), 0, 0, *size)
            if still.edges:
                self._draw_edges(canvas, size, *still.edges)
            if source and abs(still.time_s - time_s) <= SAME_VIEW_S:
                _ring(canvas, *self._on_page(source, size), radius=5)
            _tag(canvas, f"{caption} {clock(still.time_s, tenths=True)}".strip())

        return Sketch(*size, paint)

    def before(self, time_s: float) -> float | None:
        """Return the time of a key frame shortly before `time_s`, or None if there is none."""
        stills = (self._still(max(0, time_s - lead_s)) for lead_s in LEADS_S)
        return next((still.time_s for still in stills if still and still.time_s < time_s), None)

    def blood_map(self, shares: np.ndarray, size: tuple[float, float], sources: dict[int, Point]) -> Sketch:
        """`shares` is how often each working pixel was blood. The scale stands to the right."""
        most = ceiling(float(shares.max()))
        picture = _coloured(shares / most)
        picture[~self.geometry.field] = 255

        def paint(canvas: Canvas) -> None:
            canvas.drawImage(ImageReader(BytesIO(to_jpeg(picture))), 0, 0, *size)
            scale = _coloured(np.linspace(1, 0, 64)[:, None].repeat(8, 1))
            canvas.drawImage(ImageReader(BytesIO(to_jpeg(scale))), size[0] + 12, 3, 7, size[1] - 6)
            for part in (0, 0.5, 1):
                label(canvas, size[0] + 23, part * (size[1] - 6) + 0.5, f"{part * most * 100:g} %")
            for number, source in sources.items():
                x, y = self._on_page(source, size)
                canvas.setFillColor(theme.INK)
                canvas.circle(x, y, 6, stroke=0, fill=1)
                label(canvas, x, y - 2.4, str(number), "centre", white, theme.BOLD)

        return Sketch(size[0] + 50, size[1], paint)

    def _still(self, time_s: float) -> _Still | None:
        if time_s not in self._stills:
            self._stills[time_s] = None
            if (found := self._key_frame(time_s)) and abs(found[0].time_s - time_s) <= SAME_MOMENT_S:
                seen, rgb = found
                edges = outline(seen.blood) if seen.blood is not None and seen.blood.any() else None
                self._stills[time_s] = _Still(seen.time_s, to_jpeg(rgb), edges)
        return self._stills[time_s]

    def _draw_edges(self, canvas: Canvas, size: tuple[float, float], points: np.ndarray, ends: list[int]) -> None:
        shares = np.clip((points + 0.5) / self.geometry.size, 0, 1)
        steps = [f"{x * size[0]:.1f} {(1 - y) * size[1]:.1f}" for x, y in shares.tolist()]
        canvas.setStrokeColor(Color(*np.divide(BLOOD_MARK, 255)))
        canvas.setLineWidth(0.7)
        canvas.setLineJoin(1)
        for start, end in zip([0, *ends], ends, strict=False):
            canvas.addLiteral(f"{steps[start]} m {' l '.join(steps[start:end])} l s")

    def _on_page(self, point: Point, size: tuple[float, float]) -> tuple[float, float]:
        left, top, width, height = self.geometry.box
        across, down = np.clip(((point.x - left) / width, (point.y - top) / height), 0, 1)
        return across * size[0], (1 - down) * size[1]


def _ring(canvas: Canvas, x: float, y: float, radius: float) -> None:
    for colour, weight in ((black, 2.2), (white, 1.1)):
        canvas.setStrokeColor(colour)
        canvas.setLineWidth(weight)
        canvas.circle(x, y, radius)


def _tag(canvas: Canvas, words: str) -> None:
    canvas.setFillColor(theme.INK)
    canvas.rect(0, 0, canvas.stringWidth(words, theme.REGULAR, 7) + 8, 11, stroke=0, fill=1)
    label(canvas, 4, 3, words, colour=white)


def _coloured(levels: np.ndarray) -> np.ndarray:
    stops = np.linspace(0, 1, len(MAP_COLOURS))
    return np.dstack([np.interp(levels, stops, channel) for channel in np.transpose(MAP_COLOURS)]).astype(np.uint8)
