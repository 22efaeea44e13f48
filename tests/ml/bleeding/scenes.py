"""Synthetic scenes with known answers, as the views that the pipeline produces."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ml.analysis.store import StoreWriter, mask_file_path, write_about
from ml.bleeding.observer import Observer
from ml.view import Geometry, View

DISPLAY = (640, 360)
TISSUE, BLOOD = (205, 140, 125), (145, 35, 35)


@dataclass
class Disc:
    """Blood on the tissue, in displayed pixels of the first frame. Its area grows evenly over `grows`."""

    x: float
    y: float
    radius: float
    grows: tuple[float, float] | None = None
    shake: float = 0  # of the radius, from frame to frame
    drift: float = 0  # pixels a second to the right, on its own
    visible: bool = True  # if False, the disc is in the mask but not in the image

    def area(self, time_s):
        return np.pi * self.radius**2 * (np.interp(time_s, self.grows, (0, 1)) if self.grows else 1)


@dataclass
class Scene:
    discs: list[Disc]
    seconds: float = 6
    fps: float = 12
    pan: tuple[float, float] = (0, 0)  # pixels a second
    roll: float = 0  # degrees a second
    zoom: float = 0  # share a second
    current: float = 0  # the blood's surface moves right by this many pixels a frame
    cut_s: float | None = None  # the discs appear in the scene after the cut
    dark: tuple[float, float] | None = None  # no picture; the discs show only after it
    smoke: Callable[[float], float] | None = None  # from 0 to 1; over 0.3, it hides blood from the mask
    flap: Callable[[float], float] | None = None  # x of the edge of tissue that covers everything to its right
    tip: Callable[[float], float] | None = None  # of a shaft from the right
    lens: float | None = None  # the radius of a round field
    size: tuple[int, int] = (224, 128)
    seed: int = 0

    @property
    def geometry(self):
        x, y = self._pixels()
        return Geometry(DISPLAY, (0, 0, *DISPLAY), np.hypot(x - 320, y - 180) < (self.lens or np.inf))

    def camera(self, time_s):
        turn = cv2.getRotationMatrix2D((320, 180), self.roll * time_s, 1 + self.zoom * time_s)
        return turn + np.c_[np.zeros((2, 2)), np.multiply(self.pan, time_s)]

    def views(self):
        rng, field, (x, y) = np.random.default_rng(self.seed), self.geometry.field, self._pixels()
        for frame in range(round(self.seconds * self.fps)):
            time_s = frame / self.fps
            if self.dark and self.dark[0] <= time_s < self.dark[1]:
                yield View(frame, time_s, "no_picture", np.zeros((*field.shape, 3), np.uint8), None, None)
                continue
            back = cv2.invertAffineTransform(self.camera(time_s)).astype(np.float32)
            u, v = (a * x + b * y + c for a, b, c in back)
            later = time_s >= (self.cut_s or (self.dark[1] if self.dark else 0))
            rgb = _sample(_surface(self.seed + later, TISSUE), u, v)
            wet, blood = _sample(_surface(self.seed + 2, BLOOD), u - self.current * frame, v), np.zeros_like(field)
            for disc in self.discs if later else []:
                radius = (disc.area(time_s) / np.pi) ** 0.5 * (1 + rng.uniform(-disc.shake, disc.shake))
                inside = cv2.magnitude(u - np.float32(disc.x + disc.drift * time_s), v - np.float32(disc.y)) < radius
                blood |= inside
                if disc.visible:
                    cv2.copyTo(wet, inside.view(np.uint8), rgb)
            if self.flap:
                covered = x > self.flap(time_s)
                cv2.copyTo(
                    _sample(_surface(9, TISSUE), x - np.float32(self.flap(time_s)), y), covered.view(np.uint8), rgb
                )
                blood &= ~covered
            if self.smoke:
                rgb = cv2.convertScaleAbs(rgb, alpha=1 - self.smoke(time_s), beta=200 * self.smoke(time_s))
                blood &= self.smoke(time_s) < 0.3
            shaft = (x > self.tip(time_s)) & (abs(y - 180) < 65) if self.tip else np.zeros_like(field)
            rgb[shaft], rgb[~field] = 150, 0
            yield View(frame, time_s, "ok", rgb, shaft & field, blood & ~shaft & field)

    def observations(self):
        return map(Observer(self.geometry).observe, self.views())

    def store(self, results):
        return store_views(results, self.geometry, self.views(), self.seconds)

    def _pixels(self):
        across, down = ((np.arange(n) + 0.5) * whole / n - 0.5 for n, whole in zip(self.size, DISPLAY, strict=True))
        return np.meshgrid(across.astype(np.float32), down.astype(np.float32))


def store_views(results, geometry, views, seconds):
    """Write the output of an analysis's first pass to `results`."""
    observer = Observer(geometry)
    with StoreWriter(mask_file_path(results, 0), geometry) as writer:
        for view in views:
            writer.add(observer.observe(view), view.rgb)
    width, height = geometry.display_size
    video = {"width": width, "height": height, "duration_s": seconds, "frames": view.frame + 1}
    write_about(results, {"video": video | {"field_px": geometry.field_px}, "model": {"name": "own masks"}})
    return results


@cache
def _surface(seed, colour):
    rng = np.random.default_rng(seed)
    grains = (cv2.resize(rng.normal(0, 0.1, (n, n)), (768, 768), interpolation=cv2.INTER_CUBIC) for n in (8, 30, 100))
    return cv2.merge(
        [np.clip((1 + shade) * part, 20, 255).astype(np.uint8) for shade in [sum(grains)] for part in colour]
    )


def _sample(surface, u, v):
    return cv2.remap(surface, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
