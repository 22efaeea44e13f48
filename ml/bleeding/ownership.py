"""Says which blood is an episode's own: what grew from its source, and no old pool or second bleed."""

from dataclasses import dataclass

import numpy as np

from ml.bleeding.grid import Grid, distance_to, move, parts
from ml.bleeding.observation import Observation

FADE_S = 2.0  # a claim outlasts a gap in the mask, and lapses where tissue stays clear for about this long


@dataclass(eq=False)
class Claim:
    """An episode's hold on the coarse grid."""

    origin: np.ndarray  # points, in the present picture
    hold: np.ndarray  # from 0 to 1; it counts above a half


class Ownership:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._others = np.zeros(grid.field.shape, np.float32)  # the hold of blood that is no episode's
        self.claims: list[Claim] = []

    def open(self, origin: np.ndarray) -> Claim:
        """Begins a claim in the picture last shared out. Blood that lay there already is not its own."""
        self.claims.append(Claim(origin, np.zeros_like(self._others)))
        return self.claims[-1]

    def close(self, claim: Claim) -> None:
        self.claims.remove(claim)
        self._others = np.maximum(self._others, claim.hold)

    def share_out(self, seen: Observation, interval_s: float) -> dict[Claim, np.ndarray]:
        """Each claim's blood in this frame, at the working size."""
        self._follow(seen)
        if seen.blood is None:
            return {}
        blood = self._grid.share(seen.blood) > 0
        clear = self._grid.in_sight(seen.instrument, 2) & ~blood
        for hold in (self._others, *(claim.hold for claim in self.claims)):
            hold[clear] *= 0.5 ** (interval_s / FADE_S)
        count, labels = parts(blood)
        held = [self._held(claim) for claim in self.claims]
        reached = [blood & (np.bincount(labels[mask], minlength=count) > 0)[labels] for mask in held]
        rivals = np.sum(reached, axis=0)
        self._others[blood & (rivals == 0)] = 1
        if np.any(rivals > 1):
            distances = np.where(reached, [distance_to(mask) for mask in held], np.inf)
            reached = [mask & (distances.argmin(axis=0) == n) for n, mask in enumerate(reached)]
        owned = {}
        for claim, mask in zip(self.claims, reached, strict=True):
            own = mask & (self._others <= 0.5)
            claim.hold[own] = 1
            owned[claim] = seen.blood & self._grid.enlarge(own)
        return owned

    def _follow(self, seen: Observation) -> None:
        if seen.camera is not None:
            motion = self._grid.motion(seen.camera)
            self._others = self._grid.warp(self._others, motion)
            for claim in self.claims:
                claim.origin, claim.hold = move(claim.origin, motion), self._grid.warp(claim.hold, motion)

    def _held(self, claim: Claim) -> np.ndarray:
        mask, points = claim.hold > 0.5, claim.origin.round().astype(int)
        x, y = points[((points >= 0) & (points < self._grid.size)).all(axis=1)].T
        mask[y, x] = True
        return mask
