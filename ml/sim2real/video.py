"""Renders a short synthetic operation: two moving instruments, a drifting scope and a bleed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.random import Generator

from ml.classes import CLASSES, ClassName
from ml.files import staged
from ml.noise import noise
from ml.progress import Progress, no_progress
from ml.sim2real.render.instruments import built_in_instrument
from ml.sim2real.render.pose import Camera, Pose
from ml.sim2real.render.scene import Actor, Optics, render_scene
from ml.sim2real.render.shade import random_instrument_look
from ml.sim2real.render.tissue import Tissue, random_tissue, to_scope_image
from ml.sim2real.settings import VideoSettings
from ml.video.encode import SOFTWARE, join, write_piece

VIDEO, MASKS = "operation.mp4", "masks"
RATE = 25
BLEED_START, BLEED_END = 0.3, 0.75  # as shares of the length
SOURCE = (0.5, 0.56)  # as shares of the tissue's width and height
POOL_SHARE = 0.085  # of the tissue, when the bleed has stopped
SCENE_SEED = 8  # seeds the instruments' materials and, with the user's seed, the tissue
TISSUE_OVERSCAN = 1.2  # the tissue is this much wider than the view
BLOOD = np.array([0.15, 0.003, 0.004], np.float32)  # linear RGB
ABSORPTION = np.array([1.3, 5, 4.5], np.float32)


class RenderedFrame(NamedTuple):
    rgb: np.ndarray
    masks: dict[ClassName, np.ndarray]


def render_video(settings: VideoSettings, out: Path, progress: Progress = no_progress) -> Path:
    """Write the video and its ground-truth masks, in the layout that `trocar analyze --masks` reads."""
    count, size = round(settings.seconds * RATE), (settings.width, settings.height)
    with staged(out) as scratch:
        piece = scratch / "piece.ts"
        for name in CLASSES:
            (scratch / MASKS / name).mkdir(parents=True)
        with write_piece(piece, size, RATE, SOFTWARE, threads=1) as add:
            for number, rendered in enumerate(render_frames(settings)):
                progress(number / count)
                frame = av.VideoFrame.from_ndarray(rendered.rgb, "rgb24")
                yuv = frame.reformat(
                    format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
                )
                add(yuv, number / RATE)
                for name, mask in rendered.masks.items():
                    png = cv2.imencode(".png", mask.astype(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1]
                    (scratch / MASKS / name / f"{number:06d}.png").write_bytes(png.tobytes())
        join([piece], scratch / VIDEO, count / RATE)
        piece.unlink()
    return out / VIDEO


def render_frames(settings: VideoSettings) -> Iterator[RenderedFrame]:
    rng, width, height = np.random.default_rng([settings.seed, SCENE_SEED]), settings.width, settings.height
    tissue = random_tissue(rng, round(TISSUE_OVERSCAN * width), round(TISSUE_OVERSCAN * height))
    arrival = _arrival_times(rng, tissue)
    camera = Camera(width, height, 0.85 * (width * height) ** 0.5)
    instruments = [built_in_instrument("robotic-forceps", 4), built_in_instrument("robotic-scissors", 1)]
    material_rng = np.random.default_rng(SCENE_SEED)
    looks = [
        replace(random_instrument_look(material_rng, instrument), blood=0.3, char=0.2, blush=0.15, wetness=0.8)
        for instrument in instruments
    ]
    optics = Optics(lamp=(0.8, 0.8, 0.85), falloff=0.6, softness=max(0.5, height / 700), defocus=height / 400, haze=0)
    for number in range(round(settings.seconds * RATE)):
        time_s = number / RATE
        fraction = time_s / settings.seconds
        colour, sheen, depth = _add_blood(tissue, arrival, (fraction - BLEED_START) / (BLEED_END - BLEED_START))
        view = _view_matrix(time_s, tissue.sheen.shape, camera)
        colour, sheen, depth = (
            cv2.warpAffine(layer, view, (width, height), borderMode=cv2.BORDER_REFLECT)
            for layer in (colour, sheen, depth)
        )
        actors = map(Actor, instruments, looks, _poses(time_s, fraction, camera))
        rgb, instrument = render_scene(to_scope_image(colour, sheen), list(actors), camera, optics)
        yield RenderedFrame(rgb, {"instrument": instrument, "blood": (depth > 0.15) & ~instrument})


def _arrival_times(rng: Generator, tissue: Tissue) -> np.ndarray:
    """Return when blood reaches each pixel, from 0 (bleed starts) to 1 (stops). It fills hollows and runs down."""
    height, width = tissue.relief.shape
    unit = (width * height) ** 0.5
    rows, columns = np.ogrid[:height, :width]
    across, down = (columns - SOURCE[0] * width) / unit, (rows - SOURCE[1] * height) / unit
    ridges = (tissue.relief - cv2.GaussianBlur(tissue.relief, (0, 0), unit / 25)) / unit
    way = np.hypot(0.8 * across, down) - 0.45 * down
    effort = np.square(way * np.exp(np.clip(14 * ridges + 0.15 * noise(rng, (height, width), unit / 7, 3), -0.6, 0.6)))
    return (effort / np.quantile(effort, POOL_SHARE)).astype(np.float32)


def _add_blood(tissue: Tissue, arrival: np.ndarray, phase: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the tissue's colour and sheen with blood added, and the blood's depth."""
    if phase <= 0:
        return tissue.colour, tissue.sheen, np.zeros_like(arrival)
    phase = min(phase, 1)
    depth = np.clip(2.6 * (np.float32(phase**0.5) - np.sqrt(arrival)) / np.float32(phase**0.25), 0, 1.6)
    _, pools = cv2.connectedComponents((depth > 0).astype(np.uint8))
    wet = (pools == pools.flat[arrival.argmin()]) & (depth > 0)  # a hollow stays dry until the blood has reached it
    depth *= wet
    passed = np.exp(-(0.25 + depth[wet])[:, None] * ABSORPTION * np.minimum(8 * depth[wet], 1)[:, None])
    colour = tissue.colour.copy()
    colour[wet] = colour[wet] * passed + BLOOD * (1 - passed[:, :1]) * (0.25 + 0.8 * colour[wet][:, :1])
    # The pool's surface reflects the lamp along one side of its meniscus.
    unit = depth.size**0.5
    down, across = np.gradient(cv2.blur(np.minimum(depth, 0.7), (int(unit / 160) * 2 + 1,) * 2) * (unit / 25))
    glints = np.exp(-30 * (np.square(down - 0.5) + np.square(across - 0.25)))
    return colour, tissue.sheen * np.maximum(1 - depth, 0.2) + 0.5 * glints * wet, depth


def _view_matrix(time_s: float, shape: tuple[int, ...], camera: Camera) -> np.ndarray:
    """Return the 2×3 view matrix for the scope's sway and the patient's breathing."""
    centre = np.array(shape[::-1]) / 2
    view = cv2.getRotationMatrix2D(centre, 1.5 * np.sin(0.5 * time_s), 1 + 0.012 * np.sin(1.6 * time_s))
    sway = 0.03 * np.sin([0.45 * time_s, 0.7 * time_s])
    view[:, 2] += np.array([camera.width, camera.height]) * (0.5 + sway) - centre
    return view


def _poses(time_s: float, fraction: float, camera: Camera) -> tuple[Pose, Pose]:
    """Return the two poses. Forceps hold from the left; scissors enter from the right, cut, and withdraw."""
    sway = np.sin(np.array([0.9, 1.3, 0.7]) * time_s + [0, 1, 2])
    holding = camera.point(0.42 + 0.03 * sway[0], 0.36 + 0.04 * sway[1], 88 + 3 * sway[2])
    forceps = Pose(np.array([-125, 55, -5]), holding, 0.9 + 0.3 * sway[2], 0.3, 0.25 * sway[0], 0.18 + 0.15 * sway[1])
    away = 1 - np.exp(-np.square((fraction - BLEED_START) / 0.13))
    cutting = camera.point(
        SOURCE[0] + away * (0.17 + 0.02 * sway[1]), SOURCE[1] - away * (0.2 + 0.04 * sway[0]), 92 - 8 * away
    )
    opening = 0.15 * (1 + np.sin(5 * time_s))
    return forceps, Pose(np.array([135, 25, 0]), cutting, 1.3 + 0.3 * sway[0], 0.2 * sway[2], 0.15 * away, opening)
