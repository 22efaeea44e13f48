"""Paints one stretch of the overlay."""

from collections.abc import Sequence

import numpy as np

from ml.analysis.overlay.canvas import BLACK, WHITE, Paths, stroke, tint
from ml.analysis.overlay.outline import outline
from ml.analysis.overlay.panel import Panel
from ml.analysis.report.style import BLOOD_MARK, INSTRUMENT_MARK, Colour
from ml.bleeding.observation import Mark
from ml.video.pictures import Planes
from ml.view import Box, Geometry, Size, View

INSTRUMENT_TINT = 0.2  # blood has none: its colour tells fresh blood from clot
ARROW_GAIN = 6  # flow is a few pixels, too short to see as it is
RING = np.exp(2j * np.pi * np.arange(20) / 20)


class Painter:
    def __init__(self, geometry: Geometry, size: Size) -> None:
        """`size` is that of the frames, which show the whole displayed picture."""
        self._geometry = geometry
        self._zoom = np.divide(size, geometry.display_size)
        self._unit = max(3.0, min(size) / 72)  # the radius of a source's ring
        self._weight = 2 if min(size) >= 480 else 1
        self._panel = Panel(size, int(np.count_nonzero(geometry.field)))

    def note(self, view: View) -> None:
        """Takes a frame from before the stretch, which only the curve shows."""
        self._panel.note(view)

    def paint(self, planes: Planes, view: View, marks: Sequence[Mark] = ()) -> None:
        """Draws in place."""
        self._panel.note(view)
        self._draw_mask(planes, view.instrument, INSTRUMENT_MARK, INSTRUMENT_TINT)
        self._draw_mask(planes, view.blood, BLOOD_MARK)
        for mark in marks:
            self._draw_roi(planes, mark.roi)
            self._draw_flow(planes, mark.arrows)
            self._draw_source(planes, mark.source)
        self._panel.draw(planes, view)

    def _draw_mask(self, planes: Planes, mask: np.ndarray | None, colour: Colour, strength: float = 0) -> None:
        if mask is None or not mask.any():
            return
        points, ends = outline(mask)
        displayed = points * self._geometry.scale + self._geometry.to_display(0, 0)
        edges = Paths(self._on_frame(displayed), ends)
        if strength:
            tint(planes, edges, colour, strength)
        stroke(planes, edges, colour, closed=True)

    def _draw_roi(self, planes: Planes, roi: Box) -> None:
        """Only the corners, which hide less than a whole box."""
        (left, top), (right, bottom) = self._on_frame([roi[:2], np.add(roi[:2], roi[2:])])
        arm = min(2 * self._unit, (right - left) / 3, (bottom - top) / 3)
        corners = [
            point
            for x, across in ((left, arm), (right, -arm))
            for y, down in ((top, arm), (bottom, -arm))
            for point in ((x + across, y), (x, y), (x, y + down))
        ]
        self._draw_in_white(planes, Paths(corners, range(3, 13, 3)))

    def _draw_flow(self, planes: Planes, arrows: np.ndarray) -> None:
        tails = self._on_frame(arrows[:, :2]) @ (1, 1j)
        shafts = arrows[:, 2:] * self._zoom @ (1, 1j) * ARROW_GAIN
        visible = abs(shafts) >= self._unit / 2
        if not visible.any():
            return
        tails, lengths = tails[visible], abs(shafts[visible])
        headings = shafts[visible] / lengths
        heads, barbs = tails + headings * np.minimum(lengths, 5 * self._unit), headings * self._unit / 2
        points = np.column_stack([tails, heads, heads - barbs * (1 + 0.6j), heads, heads - barbs * (1 - 0.6j)]).ravel()
        stroke(planes, Paths(np.column_stack([points.real, points.imag]), range(5, len(points) + 1, 5)), WHITE)

    def _draw_source(self, planes: Planes, source: tuple[float, float]) -> None:
        ring = np.column_stack([RING.real, RING.imag]) * self._unit + self._on_frame(source)
        self._draw_in_white(planes, Paths(ring), closed=True)

    def _draw_in_white(self, planes: Planes, paths: Paths, closed: bool = False) -> None:
        """A dark edge keeps it visible on glare and gauze."""
        stroke(planes, paths, BLACK, closed, self._weight + 2)
        stroke(planes, paths, WHITE, closed, self._weight)

    def _on_frame(self, displayed: np.ndarray | Sequence) -> np.ndarray:
        return (np.asarray(displayed) + 0.5) * self._zoom - 0.5
