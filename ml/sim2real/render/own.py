"""Reads a custom instrument from an STL or OBJ file, in any units and orientation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from ml.errors import BadInput
from ml.sim2real.render.instruments import Instrument, shaft
from ml.sim2real.render.mesh import Surface, from_faces, join, normalise

FORMATS = ("stl", "obj")
MAX_BYTES = 64 * 2**20
MAX_TRIANGLES = 12_000  # finer meshes are simplified
RADIUS = 4.0  # every shaft is scaled to this radius, since only its size in the image matters
END_SHARE = 0.12  # of the length: the part of each end that is tested for being a plain shaft
SAMPLES = 20_000


def read_instrument(path: Path, name: str) -> Instrument:
    """Read a rigid mesh as an instrument. Its rounder end becomes the shaft, and is extended out of view."""
    source = _load_mesh(path, name)
    points, faces = trimesh.sample.sample_surface(source, SAMPLES, seed=0)[:2]
    normals = source.face_normals[faces]
    axis = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    ends = [_fit_shaft_end(points, normals, direction) for direction in (axis, -axis)]
    _, radius, centre, axis = min(ends, key=lambda end: (round(end[0], 2), -end[1]))
    extent = np.ptp(points @ axis)
    if not extent / 400 < radius < extent:
        raise BadInput(f"{name}: neither end of the mesh is a shaft. Export the tip with a length of its shaft")
    first = normalise(np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))
    frame = np.stack([first, np.cross(axis, first), axis], axis=1) * RADIUS / radius
    vertices, points = (source.vertices - centre) @ frame, (points - centre) @ frame

    # The head starts where the mesh first stops being a plain tube.
    off_radius = np.abs(np.hypot(*points[:, :2].T) / RADIUS - 1) > 0.15
    off_tube = off_radius & (np.abs(normals @ axis) < 0.9) & (points[:, 2] > 0)
    head = np.percentile(points[off_tube, 2], 1) if off_tube.sum() > 50 else points[:, 2].max()
    vertices[:, 2] -= head
    vertices, triangles = _simplify(vertices, np.asarray(source.faces))
    # Both windings, since files often mix them.
    mesh = join(from_faces(vertices, order, Surface.STEEL) for order in (triangles, triangles[:, ::-1]))
    mesh = replace(mesh, surfaces=np.where(mesh.corners[..., 2].mean(axis=1) < 0, Surface.SHAFT, Surface.STEEL))
    return Instrument(join([mesh, shaft(vertices[:, 2].min() + 2, RADIUS)]), RADIUS)


def _load_mesh(path: Path, name: str) -> trimesh.Trimesh:
    kind = Path(name).suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise BadInput(f"{name}: a mesh must be an STL or OBJ file")
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{name}: the mesh is larger than {MAX_BYTES // 2**20} MiB. Export it with a coarser tolerance")
    with path.open("rb") as file:
        try:
            mesh = trimesh.load_mesh(file, kind, skip_materials=True)
            usable = len(mesh.faces) >= 4 and np.isfinite(mesh.vertices).all() and mesh.area > 0
        except Exception:  # trimesh's parser errors share no base class
            usable = False
    if not usable:
        raise BadInput(f"{name}: no surface could be read from it. It is empty, damaged or not an {kind.upper()} file")
    return mesh


def _fit_shaft_end(
    points: np.ndarray, normals: np.ndarray, axis: np.ndarray
) -> tuple[float, float, np.ndarray, np.ndarray]:
    """Fit a tube to the end opposite `axis`, and return its roundness error, radius, centre and axis."""
    along = points @ axis
    wall = (along < along.min() + END_SHARE * np.ptp(along)) & (np.abs(normals @ axis) < 0.5)
    if wall.sum() < 20:
        return np.inf, 0.0, points[0], axis
    fitted = np.linalg.eigh(normals[wall].T @ normals[wall])[1][:, 0]  # a tube's normals are perpendicular to its axis
    fitted *= np.sign(fitted @ axis)
    centre = points[wall].mean(axis=0)
    distances = np.linalg.norm(np.cross(points[wall] - centre, fitted), axis=1)
    return float(distances.std() / distances.mean()), float(np.percentile(distances, 75)), centre, fitted


def _simplify(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge vertices on increasingly coarse grids, until there are at most MAX_TRIANGLES faces."""
    cell = 0.1
    while len(faces) > MAX_TRIANGLES:
        _, kept, merged = np.unique(np.round(vertices / cell), axis=0, return_index=True, return_inverse=True)
        vertices, faces = vertices[kept], merged[faces]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        faces = faces[np.unique(np.sort(faces, axis=1), axis=0, return_index=True)[1]]
        cell *= 1.4
    return vertices, faces
