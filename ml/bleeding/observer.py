"""The first pass: compares each frame with the preceding frames to produce an observation."""

from dataclasses import replace
from functools import reduce

import cv2
import numpy as np

from ml.bleeding.camera import Scene, estimate_motion, refine_with_ecc
from ml.bleeding.flow import blood_flow, flow_figures, restrict_to_roi
from ml.bleeding.grid import CELLS, FINE, PATCHES, Grid, largest_blob, mask_points, warp_points
from ml.bleeding.history import SNAPSHOT_S
from ml.bleeding.marks import SpreadMarker
from ml.bleeding.observation import FrameFigures, Observation, area_figures
from ml.view import Geometry, View

SOURCE_FRAMES = 5
MIN_GAIN = 100  # where 255 is a whole pixel
MIN_REGION_AREA = 0.0003  # of the field; a smaller region is rounding noise at an edge

WARM_UP_S = 6.0  # older frames do not affect an observation, so a chunk with this warm-up matches a full run
MAX_INTERVAL_S = 1.1  # camera motion is not estimated across a longer interval
MAX_UNCOVERED = 0.0005  # of the field


class SourceLocator:
    """Locates the source as in the paper: the largest component of the blood that is new in five frames."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.reset()

    def reset(self) -> None:
        # The previous four frames' gains, as the channels of one image, so that one warp moves them all.
        self._gains: np.ndarray = np.zeros((*self._grid.field.shape, SOURCE_FRAMES - 1), np.uint8)

    def source_region(self, before: Scene, after: Scene, motion: np.ndarray) -> np.ndarray | None:
        """Add a frame and return the source mask, or None. Blood is new only where clear tissue was visible."""
        if not after.blood.any():
            self.reset()
            return None
        clear = self._grid.warp((1 - before.blood) * before.in_sight, motion)
        gain = (np.maximum(after.blood + clear - 1, 0) * 255).astype(np.uint8)
        gains = [*cv2.split(self._grid.warp(self._gains, motion)), gain]
        self._gains = cv2.merge(gains[1:])
        region = largest_blob((reduce(cv2.add, gains) > MIN_GAIN) & (after.blood > 0))
        return region if np.count_nonzero(region) >= MIN_REGION_AREA * self._grid.field_area else None


class Observer:
    def __init__(self, geometry: Geometry) -> None:
        self._geometry, self._field_pixels = geometry, int(np.count_nonzero(geometry.field))
        self._fine, self._cells, patches = (Grid(geometry, pixels) for pixels in (FINE, CELLS, PATCHES))
        self._patch_centres = warp_points(patches.centres, self._fine.from_working)
        self._drift = np.zeros((*patches.size[::-1], 2))  # since the last snapshot
        self._new_blood = SourceLocator(self._fine)
        self._marker = SpreadMarker(geometry)
        self._snapshot_slot = -1
        self._last: tuple[View, Scene] | None = None

    def observe(self, view: View) -> Observation:
        """Return the observation for the next analysed view. Views must be in time order."""
        last, self._last = self._last, None
        if view.status != "ok":
            return Observation(view.frame, view.time_s, view.status)
        scene = Scene.from_view(_mask_excluded(view), self._fine)
        self._last = view, scene
        previous, before = last if last and not self._changes_blood_in_view(last[0], view) else (None, None)
        interval_s = view.time_s - previous.time_s if previous else np.inf

        figures: dict[str, float] = {}
        excluded = 0 if view.excluded is None else int(np.count_nonzero(view.excluded))
        if view.instrument is not None:
            figures["instrument_px"] = int(np.count_nonzero(view.instrument)) * self._geometry.pixel_area
            figures["instrument_occupancy"] = int(np.count_nonzero(view.instrument)) / (self._field_pixels - excluded)
        if view.blood is not None:
            earlier = previous.blood if previous else None
            figures |= area_figures(view.blood, earlier, interval_s, self._geometry, excluded)

        observation = Observation(view.frame, view.time_s, "ok", view.blood, view.instrument, excluded=view.excluded)
        if before and interval_s <= MAX_INTERVAL_S and (motion := estimate_motion(before, scene, interval_s)):
            camera = self._fine.to_working @ motion.camera @ self._fine.from_working
            observation = replace(observation, camera=camera[:2].astype(np.float32))
            if scene.blood.any() and (rigid := refine_with_ecc(before, scene, motion.camera)) is not None:
                observation = replace(observation, flow=blood_flow(before, scene, rigid, self._fine, self._cells))
            region = self._new_blood.source_region(before, scene, motion.camera)
            figures |= self._growth_figures(region, scene, observation)
            self._drift += motion.drift(self._patch_centres).reshape(self._drift.shape)
        else:
            self._new_blood.reset()
            self._drift[:] = 0
        slot = int(view.time_s / SNAPSHOT_S + 1e-6)  # absolute, so that it does not depend on where a chunk starts
        if view.blood is not None and self._snapshot_slot != slot:
            self._snapshot_slot = slot
            colour = np.ascontiguousarray(self._cells.downscale(view.rgb)[..., :2])
            drift = (self._drift * self._fine.to_working.diagonal()[:2]).astype("f2")
            self._drift[:] = 0
            probability = view.blood if view.blood_probability is None else view.blood_probability * view.blood
            confidence = self._cells.downscale((probability * 255).astype(np.uint8))
            observation = replace(observation, colour=colour, drift=drift, confidence=confidence)
        return replace(observation, figures=FrameFigures(**figures), marks=self._marker.marks(observation))

    def _changes_blood_in_view(self, previous: View, view: View) -> bool:
        """Return whether a redaction covers or uncovers blood between two views, which then cannot be compared."""
        changed = sum(
            np.count_nonzero(one.blood & other.excluded)
            for one, other in ((previous, view), (view, previous))
            if one.blood is not None and other.excluded is not None
        )
        return bool(changed > MAX_UNCOVERED * self._field_pixels)

    def _growth_figures(self, region: np.ndarray | None, scene: Scene, observation: Observation) -> dict[str, float]:
        """Return the source and flow of the dominant growth, or the flow of all blood if nothing grew."""
        flow, weights = observation.flow, self._cells.downscale(scene.blood)
        if region is None:
            return flow_figures(flow, weights)
        x, y = self._fine.to_display(mask_points(region).mean(axis=0))
        weights = restrict_to_roi(weights, self._fine.roi(region), self._cells)
        return {"source_x": x, "source_y": y} | flow_figures(flow, weights)


def _mask_excluded(view: View) -> View:
    """Count excluded pixels as an instrument: they hide the tissue too, and do not move with it."""
    if view.excluded is None:
        return view
    return replace(view, instrument=view.excluded if view.instrument is None else view.instrument | view.excluded)
