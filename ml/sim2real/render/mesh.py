"""Triangle meshes, and the few shapes that instruments are made of.

At rest an instrument lies along z and points towards +z. Its wrist pitches about the x axis at the origin, and its jaws
turn about a line parallel to y, further along.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

X, Y, Z = np.eye(3)
CREASE_COSINE = 0.6  # a face further than this from the mean normal at a corner keeps its own normal


class Surface(IntEnum):
    """The material of a triangle."""

    SHAFT = 0
    STEEL = 1
    JAW = 2
    RECESS = 3
    INSULATION = 4
    COVER = 5


@dataclass(frozen=True)
class Mesh:
    corners: np.ndarray  # triangle, corner, xyz; anticlockwise seen from outside
    normals: np.ndarray  # the same shape
    surfaces: np.ndarray  # triangle
    follows: np.ndarray  # triangle, corner, and the weights of pitch, yaw and opening on that corner

    def moved_by(self, pitch: ArrayLike = 0, yaw: ArrayLike = 0, opening: ArrayLike = 0) -> "Mesh":
        """Return a copy whose vertices follow the pitch, yaw and jaw joints with the given weights."""
        shares = [np.broadcast_to(share, self.corners.shape[:2]) for share in (pitch, yaw, opening)]
        return replace(self, follows=np.stack(shares, axis=-1).astype(np.float32))


def join(meshes: Iterable[Mesh]) -> Mesh:
    fields = zip(*((mesh.corners, mesh.normals, mesh.surfaces, mesh.follows) for mesh in meshes), strict=True)
    return Mesh(*map(np.concatenate, fields))


def normalise(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def from_faces(vertices: np.ndarray, faces: np.ndarray, surface: Surface) -> Mesh:
    """Build a mesh with smooth normals across shallow edges and flat normals at sharp ones."""
    corners = vertices[faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    summed = np.zeros_like(vertices)
    np.add.at(summed, faces, normalise(areas)[:, None] * np.linalg.norm(areas, axis=1)[:, None, None] ** 0.5)
    smooth, flat = normalise(summed)[faces], normalise(areas)[:, None]
    normals = np.where((smooth * flat).sum(-1, keepdims=True) > CREASE_COSINE, smooth, flat)
    solid = areas.any(axis=1)
    corners, normals = corners[solid].astype(np.float32), normals[solid].astype(np.float32)
    return Mesh(corners, normals, np.full(len(corners), surface, np.intp), np.zeros_like(corners))


def tube(
    path: ArrayLike,
    radius: ArrayLike,
    surface: Surface,
    *,
    other_radius: ArrayLike | None = None,
    across: np.ndarray = X,
    sides: int = 10,
    roundness: float = 1.0,
) -> Mesh:
    """Build a closed tube by sweeping an oval along a path.

    `radius` is measured along `across`, which must never be parallel to the path. `roundness` < 1 squares the oval.
    """
    centres = np.asarray(path, float)
    tangents = normalise(np.gradient(centres, axis=0))
    first = normalise(across - (tangents @ across)[:, None] * tangents)
    radii = (radius, radius if other_radius is None else other_radius)
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = np.repeat(centres[:, None], sides, axis=1)
    for axis, size, wave in zip(
        (first, np.cross(tangents, first)), radii, (np.cos(angles), np.sin(angles)), strict=True
    ):
        rings += (axis * np.reshape(size, (-1, 1)))[:, None] * (np.sign(wave) * np.abs(wave) ** roundness)[:, None]
    ends = np.repeat(centres[[0, -1], None], sides, axis=1)
    vertices = np.concatenate([ends[:1], rings, ends[1:]])
    here = np.arange((len(vertices) - 1) * sides).reshape(-1, sides)
    beside = np.roll(here, -1, axis=1)
    faces = np.stack([here, beside, beside + sides, here, beside + sides, here + sides], axis=-1)
    return from_faces(vertices.reshape(-1, 3), faces.reshape(-1, 3), surface)


def revolve(profile: ArrayLike, surface: Surface) -> Mesh:
    """Build a solid of revolution from (z, radius) pairs, with z ascending."""
    z, radius = np.transpose(profile)
    return tube(np.outer(z, Z), radius, surface, sides=20)


def disc(centre: ArrayLike, axis: np.ndarray, radius: float, thickness: float, surface: Surface) -> Mesh:
    """Build a pulley, hub or pin with bevelled rims."""
    path = np.asarray(centre) + np.outer([-0.5, -0.3, 0.3, 0.5], axis * thickness)
    return tube(path, radius * np.array([0.85, 1, 1, 0.85]), surface, across=Z, sides=12 if radius > 1.2 else 8)


def clevis_plate(
    offset: np.ndarray, start: float, pin: float, half_width: float, thickness: float, surface: Surface
) -> Mesh:
    """Build one side plate of a clevis, which ends in a half circle around its pin."""
    arc = np.linspace(0, 1.4, 4)
    z = np.r_[start, pin + half_width * np.sin(arc)]
    widths = half_width * np.r_[1.1, np.cos(arc)]
    path = offset + np.outer(z, Z)
    return tube(path, thickness / 2, surface, other_radius=widths, across=normalise(offset), sides=8, roundness=0.7)
