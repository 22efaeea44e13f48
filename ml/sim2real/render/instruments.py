"""The built-in instrument meshes. Each has many variants, as manufacturers' designs differ."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from ml.sim2real.render.mesh import Mesh, Surface, X, Y, Z, clevis_plate, disc, join, revolve, tube
from ml.sim2real.settings import Kind

SHAFT_END = -450.0  # far outside the body
VARIANTS = 24
WRIST_RADIUS = 4.2
WRIST_LENGTH = 9.0  # from the pitch axis to the jaws' axis
SIDES = (-1, 1)


@dataclass(frozen=True)
class Instrument:
    mesh: Mesh
    radius: float  # of the shaft
    hinge: float = 0.0  # z of the jaws' hinge
    max_opening: float = 0.0  # radians, of each jaw
    wristed: bool = False
    metal_shaft: float = 0.25  # probability that the shaft is bare steel

    @property
    def tip(self) -> float:
        return float(self.mesh.corners[..., 2].max())


def shaft(end: float, radius: float) -> Mesh:
    return revolve([(SHAFT_END, radius), (end - 2, radius), (end - 0.4, radius), (end, 0.9 * radius)], Surface.SHAFT)


def _solid_jaw(side: int, start: float, length: float, width: float, taper: float, curve: float, depth: float) -> Mesh:
    along = np.array([0, 0.15, 0.35, 0.55, 0.75, 0.93, 1])
    slimming = (1 - (1 - taper) * along) * np.r_[np.ones(6), 0.55]
    path = np.stack([side * depth * slimming, curve * along**2, start + length * along], axis=1)
    return tube(path, depth * slimming, Surface.JAW, other_radius=width * slimming, sides=8, roundness=0.7)


def _windowed_jaw(side: int, start: float, length: float, width: float, curve: float) -> Mesh:
    """Build a fenestrated jaw: a solid root, and a rail around its window."""
    rail, root = 0.33 * width, 0.35 * length
    arc = np.linspace(0, np.pi, 6)
    y = (width - rail) * np.r_[0.7, 1, np.cos(arc), -1, -0.7]
    z = np.r_[root - 1, 0.6 * length, length - width + (width - rail) * np.sin(arc), 0.6 * length, root - 1]
    path = np.stack([np.full_like(y, side * 0.75), y + curve * (z / length) ** 2, start + z], axis=1)
    loop = tube(path, 0.75, Surface.JAW, other_radius=rail, sides=8, roundness=0.7)
    return join([loop, _solid_jaw(side, start, root + 1, width, 0.9, curve * 0.12, 0.5 * width)])


def _blade(side: int, start: float, length: float, width: float, curve: float) -> Mesh:
    along = np.linspace(0, 1, 7)
    widths = width * (1 - 0.85 * along**1.8)
    path = np.stack([side * 0.45 * widths, side * 0.35 + curve * along**2, start + length * along], axis=1)
    return tube(path, widths, Surface.STEEL, other_radius=0.65 - 0.35 * along, sides=8)


def _jaw_pair(jaw: Callable[[int], Mesh]) -> Mesh:
    return join(jaw(side).moved_by(1, 1, side) for side in SIDES)


def _gripping_jaws(rng: Generator, start: float, width: float) -> Mesh:
    """Build a random pair of jaws: fenestrated, or curved and pointed like a Maryland dissector's."""
    length = rng.uniform(15, 24)
    if rng.random() < 0.6:
        curve = rng.choice([0, 0, 3])
        return _jaw_pair(lambda side: _windowed_jaw(side, start, length, width, curve))
    taper, curve = rng.uniform(0.25, 0.5), rng.uniform(2, 6)
    return _jaw_pair(lambda side: _solid_jaw(side, start, length, 0.9 * width, taper, curve, 0.6 * width))


def _hinged_shaft(rng: Generator, radius: float) -> Mesh:
    """Build a straight shaft that ends in a steel fork, with its pin at the origin."""
    neck = -rng.uniform(7, 16)
    parts = [shaft(neck, radius), revolve([(neck - 1, 0.93 * radius), (-4, 0.93 * radius)], Surface.STEEL)]
    parts += [clevis_plate(side * 0.6 * radius * Y, -5, 0, 0.7 * radius, 0.6 * radius, Surface.STEEL) for side in SIDES]
    parts += [disc(-2 * Z, Y, 0.85 * radius, 0.6 * radius, Surface.RECESS)]
    parts += [disc(0 * Z, Y, 0.25 * radius, 1.95 * radius, Surface.RECESS)]
    if rng.random() < 0.3:
        parts.append(revolve([(neck - rng.uniform(2, 6), 1.02 * radius), (neck, 1.02 * radius)], Surface.INSULATION))
    return join(parts)


def _build_grasper(rng: Generator) -> Instrument:
    return Instrument(join([_hinged_shaft(rng, 2.5), _gripping_jaws(rng, 0, 2.2)]), 2.5, max_opening=0.5)


def _build_scissors(rng: Generator) -> Instrument:
    length, curve = rng.uniform(12, 19), rng.uniform(0, 4)
    blades = _jaw_pair(lambda side: _blade(side, 0, length, 1.6, curve))
    return Instrument(join([_hinged_shaft(rng, 2.5), blades]), 2.5, max_opening=0.45)


def _build_hook(rng: Generator) -> Instrument:
    sleeve, reach, bend = rng.uniform(6, 14), rng.uniform(3, 7), np.linspace(0, rng.uniform(1.4, 2.2), 5)
    cone = revolve([(-0.5, 2.4), (0.5 * sleeve, 2.2), (sleeve, 1.0)], Surface.INSULATION)
    curl = np.stack([0 * bend, 1.5 * (1 - np.cos(bend)), sleeve + reach + 1.5 * np.sin(bend)], axis=1)
    end = curl[-1] + 2.5 * np.array([0, np.sin(bend[-1]), np.cos(bend[-1])])
    wire = tube(np.vstack([(sleeve - 1) * Z, curl, end]), 0.55, Surface.STEEL, sides=8)
    return Instrument(join([shaft(0, 2.5), cone, wire]), 2.5, metal_shaft=0)


def _build_suction(rng: Generator) -> Instrument:
    radius = rng.choice([2.5, 2.5, 4.0])
    holes = [
        disc((4 + 3 * n) * Z, (X, Y)[n % 2], 0.8, 2.04 * radius, Surface.RECESS) for n in range(rng.integers(2, 5))
    ]
    mouth = revolve([(15, 0.7 * radius), (16.05, 0.7 * radius)], Surface.RECESS)
    return Instrument(join([shaft(16, radius), mouth, *holes]), radius, metal_shaft=0.8)


def _build_clip_applier(rng: Generator) -> Instrument:
    length, curve, nose = rng.uniform(14, 20), rng.uniform(0, 3), rng.uniform(8, 16)
    head = tube(np.outer([-nose, -0.6 * nose, 0, 3], Z), [4.8, 4.8, 4.4, 4], Surface.STEEL,
                other_radius=[4.8, 4.2, 2.6, 1.8], sides=16, roundness=0.8)  # fmt: skip

    def prong(side: int) -> Mesh:
        along = np.array([0, 0.3, 0.5, 0.95, 1])
        path = np.stack([side * np.array([2.2, 2.4, 1.6, 1.2, 1.2]), curve * along**2, length * along], axis=1)
        return tube(path, [1.5, 1.3, 1.1, 1, 0.6], Surface.STEEL, sides=8, roundness=0.6)

    return Instrument(join([shaft(1 - nose, 5), head, _jaw_pair(prong)]), 5, max_opening=0.14, metal_shaft=0.45)


def _build_sealer(rng: Generator) -> Instrument:
    """Build ultrasonic shears: a fixed blade, and a padded arm that closes on it."""
    length, curve, along = rng.uniform(13, 18), rng.uniform(1, 3), np.linspace(0, 1, 5)
    blade = tube(np.stack([0 * along - 1, curve * along**2, length * along], axis=1), 1.1 - 0.5 * along, Surface.STEEL)
    pad = tube(np.stack([0 * along + 0.1, curve * along**2, 2 + (length - 3) * along], axis=1), 0.8, Surface.INSULATION)
    arm = join([_solid_jaw(1, -1, length + 1, 2.1, 0.55, curve, 1.3), pad]).moved_by(opening=1)
    collar = revolve([(-rng.uniform(3, 8), 2.55), (0.5, 2.55), (2, 1.8)], Surface.STEEL)
    pin = disc(0 * Z, Y, 0.6, 5.3, Surface.RECESS)
    return Instrument(join([shaft(-2, 2.75), collar, pin, blade, arm]), 2.75, max_opening=0.7, metal_shaft=0.15)


def _build_stapler(rng: Generator) -> Instrument:
    length = rng.uniform(45, 65)
    anvil = _solid_jaw(1, 0, length, 5, 0.8, 0, 2.2).moved_by(opening=1)
    channel = tube(np.outer([0, 4, length - 6], Z) - 3.2 * X, 2.6, Surface.STEEL, other_radius=5.3, roundness=0.6)
    path = np.outer([6, length - 4, length + 4], Z) - np.outer([2, 2, 4], X)
    cartridge = tube(path, [2.2, 2.2, 0.8], Surface.INSULATION, other_radius=[4.9, 4.9, 3], roundness=0.6)
    return Instrument(join([_hinged_shaft(rng, 6), anvil, channel, cartridge]), 6, max_opening=0.25, metal_shaft=0.5)


def _build_wrist(rng: Generator, hubs: Surface) -> Mesh:
    """Build a robotic wrist: the shaft, two clevises at right angles, and their pulleys and cables."""
    neck, r = -rng.uniform(8, 15), WRIST_RADIUS
    groove = rng.uniform(neck + 1, -6.5)
    collar = [(neck - 1, r - 0.1), (groove, r - 0.1), (groove + 0.3, r - 0.5), (groove + 0.6, r - 0.1), (-5, r - 0.1)]
    fixed = [shaft(neck, r), revolve([*collar, (-4, r - 0.9)], Surface.STEEL), disc(0 * Z, X, 0.9, 8.1, Surface.RECESS)]
    fixed += [disc(0 * Z, X, 0.55, 8.4, Surface.STEEL), disc(-2.5 * Z, X, 2.6, 4.8, Surface.RECESS)]
    pitching = [disc(0 * Z, X, 3.2, 1.2, Surface.STEEL), revolve([(2.6, 2), (3.4, 3.3), (5.2, 3.3)], Surface.STEEL)]
    pitching += [disc(WRIST_LENGTH * Z, Y, 0.85, 6.7, Surface.RECESS), disc(6.5 * Z, Y, 2.3, 3.6, Surface.RECESS)]
    jaw_hubs = []
    for side in SIDES:
        fixed.append(clevis_plate(side * 3.2 * X, -5.5, 0, 2.5, 1.4, Surface.STEEL))
        fixed.append(disc(side * 1.6 * X, X, 2.7, 0.9, Surface.STEEL))
        pitching.append(clevis_plate(side * 2.6 * Y, 3.5, WRIST_LENGTH, 2.2, 1.2, Surface.STEEL))
        for other in SIDES:
            fixed.append(tube([(1.6 * side, 2.5 * other, -5), (1.6 * side, 2.9 * other, 0)], 0.3, Surface.JAW, sides=5))
            run = [(1.6 * side, 2.9 * other, 0), (2.7 * side, 2 * other, 4), (3 * side, other, WRIST_LENGTH)]
            pitching.append(tube(run, 0.3, Surface.JAW, sides=5))
        hub = disc(WRIST_LENGTH * Z + side * Y, Y, 2.9, 1.7, hubs)
        path = np.outer([0, 3, rng.uniform(5, 7.5)], Z) + WRIST_LENGTH * Z + 1.3 * side * X
        root = tube(path, [1.4, 1.5, 1.2], hubs, other_radius=[1.8, 2.5, 2.2], sides=8, roundness=0.6)
        jaw_hubs.append(join([hub, root]).moved_by(1, 1, side))
    return join([*fixed, join(pitching).moved_by(pitch=1), *jaw_hubs])


def _make_wristed_instrument(mesh: Mesh, max_opening: float) -> Instrument:
    return Instrument(mesh, WRIST_RADIUS, WRIST_LENGTH, max_opening, wristed=True, metal_shaft=0.08)


def _build_robotic_needle_driver(rng: Generator) -> Instrument:
    length, taper = rng.uniform(10, 14), rng.uniform(0.35, 0.55)
    jaws = _jaw_pair(lambda side: _solid_jaw(side, WRIST_LENGTH + 1, length, 2.1, taper, 0, 1.3))
    return _make_wristed_instrument(join([_build_wrist(rng, Surface.STEEL), jaws]), 0.4)


def _build_robotic_forceps(rng: Generator) -> Instrument:
    bipolar = rng.random() < 0.55
    wrist = _build_wrist(rng, Surface.INSULATION if bipolar else Surface.STEEL)
    return _make_wristed_instrument(join([wrist, _gripping_jaws(rng, WRIST_LENGTH + 2, rng.uniform(2.2, 2.8))]), 0.5)


def _build_robotic_scissors(rng: Generator) -> Instrument:
    """Build monopolar scissors, whose wrist bends inside a silicone cover."""
    start = -rng.uniform(20, 32)
    z = np.array([start, start + 0.6, -12, -9, -8, -7, -4, -2, 0, 2, 4, 6, 8, 10, 12, 13.5, 14])
    radii = np.array([4.2, 4.6, 4.6, 4.6, 4.3, 4.55, 4.4, 4.3, 4.3, 4.0, 3.7, 3.6, 3.6, 3.3, 2.7, 2.1, 1.7])
    cover = revolve(np.stack([z, radii + rng.normal(0, 0.07, len(z))], axis=1), Surface.COVER)
    along = cover.corners[..., 2]
    cover = cover.moved_by(np.interp(along, [-5, 5], [0, 1]), np.interp(along, [6, 13], [0, 1]))
    length, curve = rng.uniform(13, 16), rng.uniform(1.5, 3.5)
    blades = _jaw_pair(lambda side: _blade(side, WRIST_LENGTH + 2, length, 1.5, curve))
    parts = [shaft(start + 1, WRIST_RADIUS), cover, blades]
    if rng.random() < 0.3:
        parts.append(revolve([(start - rng.uniform(1, 4), 4.25), (start + 1, 4.25)], Surface.INSULATION))
    return _make_wristed_instrument(join(parts), 0.35)


BUILDERS: dict[Kind, Callable[[Generator], Instrument]] = {
    "grasper": _build_grasper,
    "scissors": _build_scissors,
    "hook": _build_hook,
    "suction": _build_suction,
    "clip-applier": _build_clip_applier,
    "sealer": _build_sealer,
    "stapler": _build_stapler,
    "robotic-needle-driver": _build_robotic_needle_driver,
    "robotic-forceps": _build_robotic_forceps,
    "robotic-scissors": _build_robotic_scissors,
}


@cache
def built_in_instrument(kind: Kind, variant: int) -> Instrument:
    return BUILDERS[kind](np.random.default_rng(variant))
