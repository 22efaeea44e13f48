"""Camera and instrument poses. The scope is at the origin and looks along +z, with y down."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ml.sim2real.render.instruments import Instrument
from ml.sim2real.render.mesh import Y, normalise

PORT_DISTANCE = 160.0  # from the tip to the pivot in the abdominal wall


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    focal: float  # pixels

    def point(self, across: float, down: float, depth: float) -> np.ndarray:
        """Return the 3D point at `depth` that projects to these fractions of the width and height."""
        return depth * np.array([(across - 0.5) * self.width / self.focal, (down - 0.5) * self.height / self.focal, 1])

    def sees(self, point: np.ndarray, margin: float) -> bool:
        """Return whether a 3D point is within `margin` of the view frustum."""
        return bool(
            (np.abs(point[:2]) - margin < point[2] * np.array([self.width, self.height]) / 2 / self.focal).all()
        )


@dataclass(frozen=True)
class Pose:
    pivot: np.ndarray
    target: np.ndarray  # where the tip is while the wrist is straight
    roll: float = 0.0  # radians
    pitch: float = 0.0
    yaw: float = 0.0
    opening: float = 0.0

    @property
    def axis(self) -> np.ndarray:
        return normalise(self.target - self.pivot)


def random_pose(rng: Generator, instrument: Instrument, camera: Camera, bearing: float) -> Pose:
    """Return a pose whose shaft avoids the scope and exits towards `bearing` (radians clockwise from the right)."""
    side = (camera.width * camera.height) ** 0.5
    thinnest, thickest = 0.06 * (instrument.radius / 4) ** 0.7, 0.27 * (instrument.radius / 4) ** 0.5
    while True:
        thickness = side * thinnest * (thickest / thinnest) ** rng.beta(1.5, 1.5)
        across, down = rng.beta(2.5, 2.5, 2)
        in_view = camera.point(across, down, 2 * instrument.radius * camera.focal / thickness)
        rise = rng.uniform(0.2, 1.1)  # towards the scope, since the ports are in the same wall
        back = np.array([np.cos(bearing) * np.cos(rise), np.sin(bearing) * np.cos(rise), -np.sin(rise)])
        target = in_view - back * rng.uniform(0, 0.85) * (instrument.tip + 20)
        pivot = target + PORT_DISTANCE * back
        if np.linalg.norm(np.cross(target, back)) > 3 * instrument.radius and not camera.sees(pivot, instrument.radius):
            break
    pitch, yaw = np.clip(rng.normal(0, 0.45, 2), -1.1, 1.1) * instrument.wristed
    opening = instrument.max_opening * max(0.0, rng.uniform(-0.6, 1))
    return Pose(pivot, target, rng.uniform(0, 2 * np.pi), pitch, yaw, opening)


def apply_pose(instrument: Instrument, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """Return the mesh's corners and normals in camera coordinates, for the given pose."""
    mesh = instrument.mesh
    pitch = mesh.follows[..., 0] * np.float32(pose.pitch)
    yaw = mesh.follows[..., 1] * np.float32(pose.yaw) + mesh.follows[..., 2] * np.float32(pose.opening)
    first = normalise(np.cross(Y + 1e-3, pose.axis))
    second = np.cross(pose.axis, first)
    cos, sin = np.cos(pose.roll), np.sin(pose.roll)
    frame = np.stack([cos * first + sin * second, cos * second - sin * first, pose.axis])

    def bend(vectors: np.ndarray, hinge: float) -> np.ndarray:
        x, y, z = np.moveaxis(vectors, -1, 0)
        x, z = _rotate(x, z - hinge, yaw)
        y, z = _rotate(y, z + hinge, pitch)
        return (np.stack([x, y, z], axis=-1).reshape(-1, 3) @ frame).reshape(vectors.shape)

    return bend(mesh.corners, instrument.hinge) + (pose.target - instrument.tip * pose.axis), bend(mesh.normals, 0)


def _rotate(aside: np.ndarray, ahead: np.ndarray, angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotate two orthogonal axes by `angle` within their plane."""
    cos, sin = np.cos(angle), np.sin(angle)
    return aside * cos + ahead * sin, ahead * cos - aside * sin
