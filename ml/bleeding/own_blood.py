"""Measures episodes frame by frame, each on its own blood."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.bleeding.area import area_figures
from ml.bleeding.episodes import Bleed
from ml.bleeding.flow import flow_figures
from ml.bleeding.grid import CELLS, COARSE, Grid
from ml.bleeding.observation import FrameFigures, Observation
from ml.bleeding.ownership import Claim, Ownership
from ml.view import Geometry

LEAD_S = 1.0  # watched before an episode, to learn which blood is old

Reader = Callable[[float, float], Iterator[Observation]]


@dataclass
class _Followed:
    number: int
    end_s: float
    before: np.ndarray | None  # its blood in the frame before
    begun: bool = False


def own_blood(
    bleeds: Sequence[Bleed], read: Reader, geometry: Geometry
) -> Iterator[tuple[int, tuple[float, float], Observation]]:
    """Yields a bleed's index and source with each frame from its first blood on, as if no other blood were in view.

    Only the frames that are needed are read.
    """
    coarse, cells = Grid(geometry, COARSE), Grid(geometry, CELLS)
    waiting = deque(enumerate(bleeds))
    while waiting:
        ownership, last_s = Ownership(coarse), waiting[0][1].start_s - LEAD_S
        followed: dict[Claim, _Followed] = {}
        for seen in read(last_s, np.inf):
            interval_s, last_s = seen.time_s - last_s, seen.time_s
            owned = ownership.share_out(seen, interval_s)
            for claim, one in list(followed.items()):
                own = owned.get(claim)
                if own is not None and (one.begun or own.any()):
                    figures = area_figures(own, one.before, interval_s, geometry)
                    figures |= flow_figures(seen.flow, cells.share(own))
                    source = coarse.to_display(claim.origin.mean(axis=0))
                    yield one.number, source, replace(seen, blood=own, figures=FrameFigures(**figures))
                    one.begun = True
                one.before = own
                if seen.time_s >= one.end_s:
                    ownership.close(claim)
                    del followed[claim]
            while waiting and waiting[0][1].start_s <= seen.time_s:
                number, bleed = waiting.popleft()
                followed[ownership.open(bleed.origin)] = _Followed(number, bleed.end_s, np.zeros_like(geometry.field))
            if not followed and (not waiting or waiting[0][1].start_s - LEAD_S > seen.time_s):
                break
