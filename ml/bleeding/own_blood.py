"""Separates an episode's own blood from older pools and from other episodes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ml.bleeding.flow import flow_figures
from ml.bleeding.grid import CELLS, COARSE, Grid, distance_to, label_components, warp_points
from ml.bleeding.observation import FrameFigures, Observation, area_figures
from ml.view import Geometry

LEAD_S = 1.0  # time read before an episode, to find the old blood
FADE_S = 2.0  # a region survives a gap in the mask, and expires where the tissue stays clear for about this long
SEED = np.argwhere(np.ones((3, 3))) - 1  # offsets around the source, on the coarse grid

Reader = Callable[[float, float], Iterator[Observation]]


class Extent(NamedTuple):
    """An episode's time range and source."""

    start_s: float
    end_s: float
    source: tuple[float, float] | None  # displayed pixels, in the frame at start_s


@dataclass(eq=False)
class _Region:
    index: int
    end_s: float
    seed: np.ndarray | None  # coarse grid points; if None, the region takes all unclaimed new blood
    weight: np.ndarray  # from 0 to 1; a pixel belongs to the region above a half
    previous: np.ndarray | None = None  # its blood in the previous frame
    empty_s: float = 0


def separate_episode_blood(
    extents: Sequence[Extent], read: Reader, geometry: Geometry
) -> Iterator[tuple[int, Observation]]:
    """Yield each episode's index with each of its frames, as if no other blood were in view.

    `extents` are in order of start. Only the frames that are needed are read.
    """
    coarse, cells = Grid(geometry, COARSE), Grid(geometry, CELLS)
    waiting = deque(enumerate(extents))
    while waiting:
        regions, last_s = _Regions(coarse), waiting[0][1].start_s - LEAD_S
        for observation in read(last_s, np.inf):
            interval_s, last_s = observation.time_s - last_s, observation.time_s
            regions.follow_camera(observation.camera)
            while waiting and waiting[0][1].start_s <= observation.time_s:
                regions.open(*waiting.popleft())
            owned = regions.assign(observation, interval_s)
            for region in list(regions.active):
                if (own := owned.get(region)) is not None:
                    excluded = 0 if observation.excluded is None else int(np.count_nonzero(observation.excluded))
                    figures = area_figures(own, region.previous, interval_s, geometry, excluded)
                    figures |= flow_figures(observation.flow, cells.coverage(own))
                    yield region.index, replace(observation, blood=own, figures=FrameFigures(**figures))
                region.previous = own
                if observation.time_s >= region.end_s:
                    regions.close(region)
            if not regions.active and (not waiting or waiting[0][1].start_s - LEAD_S > observation.time_s):
                break
        else:
            return


class _Regions:
    """Tracks, on the coarse grid, the old blood and the blood of each open episode."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._old = np.zeros(grid.field.shape, np.float32)
        self.active: list[_Region] = []

    def open(self, index: int, extent: Extent) -> None:
        """Start tracking an episode's blood region, seeded at its source if it has one."""
        seed = None if extent.source is None else self._grid.from_display(extent.source) + SEED
        self.active.append(_Region(index, extent.end_s, seed, np.zeros_like(self._old)))

    def close(self, region: _Region) -> None:
        self.active.remove(region)
        self._old = np.maximum(self._old, region.weight)

    def follow_camera(self, camera: np.ndarray | None) -> None:
        """Move the regions and old blood with the camera. If its motion is unknown, drop old blood and seeds."""
        motion = None if camera is None else self._grid.motion(camera)
        self._old = np.zeros_like(self._old) if motion is None else self._grid.warp(self._old, motion)
        for region in self.active:
            if motion is None or region.empty_s > FADE_S:
                region.seed = None
            elif region.seed is not None:
                region.seed, region.weight = warp_points(region.seed, motion), self._grid.warp(region.weight, motion)

    def assign(self, observation: Observation, interval_s: float) -> dict[_Region, np.ndarray]:
        """Return each region's blood in this frame, at the working size."""
        if observation.blood is None:
            return {}
        blood = self._grid.coverage(observation.blood) > 0
        clear = self._grid.in_sight(observation.instrument, 2) & ~blood
        for weight in (self._old, *(region.weight for region in self.active)):
            weight[clear] *= 0.5 ** (interval_s / FADE_S)
        connected = self._connected_blood(blood)
        rest = blood & ~np.any(list(connected.values()), axis=0)
        if len(connected) == len(self.active):
            self._old[rest] = 1
        owned = {}
        for region in self.active:
            own = connected.get(region, rest) & (self._old <= 0.5)
            region.weight[own] = 1
            region.empty_s = 0 if own.any() else region.empty_s + interval_s
            owned[region] = observation.blood & self._grid.upscale(own)
        return owned

    def _connected_blood(self, blood: np.ndarray) -> dict[_Region, np.ndarray]:
        """Return the blood connected to each seeded region. Where regions meet, a pixel goes to the nearer one."""
        seeded = {
            region: self._region_mask(region.weight, region.seed) for region in self.active if region.seed is not None
        }
        if not seeded:
            return {}
        count, labels = label_components(blood)
        masks = [blood & (np.bincount(labels[mask], minlength=count) > 0)[labels] for mask in seeded.values()]
        if (np.sum(masks, axis=0) > 1).any():
            nearest = np.where(masks, [distance_to(mask) for mask in seeded.values()], np.inf).argmin(axis=0)
            masks = [mask & (nearest == number) for number, mask in enumerate(masks)]
        return dict(zip(seeded, masks, strict=True))

    def _region_mask(self, weight: np.ndarray, seed: np.ndarray) -> np.ndarray:
        mask, points = weight > 0.5, seed.round().astype(int)
        x, y = points[((points >= 0) & (points < self._grid.size)).all(axis=1)].T
        mask[y, x] = True
        return mask
