import numpy as np
import pytest
import trimesh

from ml.errors import BadInput
from ml.sim2real.render import own
from ml.sim2real.render.instruments import built_in_instrument
from ml.sim2real.render.mesh import Surface, join, revolve
from ml.sim2real.render.pose import Camera, Pose, apply_pose, random_pose
from ml.sim2real.render.raster import rasterise
from ml.sim2real.render.scene import Actor, Optics, render_scene
from ml.sim2real.render.shade import random_instrument_look
from ml.sim2real.settings import KINDS

CAMERA = Camera(128, 96, 110)
GROUND = np.full((96, 128, 3), (190, 90, 80), np.uint8)
SIDE_ON = {"pivot": np.array([150.0, 0, 70]), "target": np.array([-25.0, 0, 70])}


def drawn(instrument, pose, **optics):
    actor = Actor(instrument, random_instrument_look(np.random.default_rng(0), instrument), pose)
    return render_scene(GROUND, [actor], CAMERA, Optics(**optics))


def test_a_tube_that_passes_behind_the_scope_covers_what_geometry_says_at_the_right_depth():
    mesh = revolve([(-300, 5), (100, 5)], Surface.SHAFT)
    corners = mesh.corners.astype(float) + np.array([20, 0, 0])
    fragments = rasterise(corners, corners, CAMERA)
    x, y = (np.mgrid[:96, :128][::-1] - np.array([63.5, 47.5])[:, None, None]) / CAMERA.focal
    a, b = x**2 + y**2, 20 * x
    with np.errstate(invalid="ignore"):
        depth = ((b - np.sqrt(b**2 - a * (20**2 - 5**2))) / a).ravel()
    expected = set(np.flatnonzero((depth > 0) & (depth < 100)))
    covered = set(fragments.pixels[fragments.cover >= 0.5])
    assert len(covered & expected) / len(covered | expected) > 0.93
    assert np.nanmedian(np.abs(fragments.depth / depth[fragments.pixels] - 1)) < 0.02
    np.testing.assert_allclose(fragments.values, fragments.rays * fragments.depth, atol=0.01)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_surface_hides_the_further(order):
    near, far = revolve([(40, 5), (45, 5)], Surface.STEEL), revolve([(60, 30), (65, 30)], Surface.SHAFT)
    mesh = join([near, far][::order])
    fragments = rasterise(mesh.corners.astype(float), mesh.corners, CAMERA)
    surfaces = dict(zip(fragments.pixels, mesh.surfaces[fragments.triangles], strict=True))
    assert (surfaces[48 * 128 + 64], surfaces[48 * 128 + 94]) == (Surface.STEEL, Surface.SHAFT)


@pytest.mark.parametrize("kind", KINDS)
def test_the_mask_is_where_the_picture_changed(kind):
    rgb, mask = drawn(built_in_instrument(kind, 0), Pose(**SIDE_ON, opening=0.3), shadow=0, softness=0.2, defocus=0)
    changed = np.abs(rgb.astype(int) - GROUND).sum(axis=2) > 6
    near = np.any([np.roll(mask, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)], axis=0)
    assert mask[:, -1].any()
    assert changed[mask].mean() > 0.98
    assert (changed & ~near).sum() < 0.02 * mask.sum()


@pytest.mark.parametrize("kind", ["robotic-needle-driver", "robotic-forceps", "robotic-scissors"])
@pytest.mark.parametrize("joint", ["pitch", "yaw", "opening"])
def test_a_joint_moves_the_tip_and_leaves_the_shaft(kind, joint):
    instrument = built_in_instrument(kind, 0)
    straight, bent = (apply_pose(instrument, Pose(**SIDE_ON, **{joint: angle}))[0] for angle in (0, 0.4))
    moved, along = np.linalg.norm(bent - straight, axis=2), instrument.mesh.corners[..., 2]
    assert moved[along < -8].max() < 1e-4
    assert moved[along > instrument.tip - 1].min() > 3


def test_instruments_enter_from_the_edge():
    rng = np.random.default_rng(0)
    for kind in KINDS * 3:
        instrument = built_in_instrument(kind, 0)
        _, mask = drawn(instrument, random_pose(rng, instrument, CAMERA, rng.uniform(0, 7)))
        assert mask.sum() > mask[1:-1, 1:-1].sum() or not mask.any()


def paddle():
    """Return a shaft 5 units wide, with a blade 12 units wide at its end."""
    blade = trimesh.creation.box((12, 1.5, 20), trimesh.transformations.translation_matrix((0, 0, 40)))
    return trimesh.creation.cylinder(2.5, 60, sections=24) + blade


@pytest.mark.parametrize("name", ["paddle.stl", "paddle.OBJ"])
@pytest.mark.parametrize(("scale", "turn", "inside_out"), [(1, 0, False), (0.001, np.pi, True), (25.4, 1, False)])
def test_a_mesh_is_the_same_instrument_however_it_was_saved(tmp_path, name, scale, turn, inside_out):
    mesh = paddle().apply_transform(trimesh.transformations.rotation_matrix(turn, (1, 2, 0), (9, 5, 3)))
    if inside_out:
        mesh.invert()
    mesh.apply_scale(scale).export(tmp_path / name, name[-3:].lower())
    instrument = own.read_instrument(tmp_path / name, name)
    corners = instrument.mesh.corners.reshape(-1, 3)
    assert instrument.tip == pytest.approx(20 * own.RADIUS / 2.5, rel=0.08)
    assert np.hypot(*corners[corners[:, 2] > instrument.tip - 1, :2].T).max() == pytest.approx(9.7, rel=0.1)
    assert drawn(instrument, Pose(**SIDE_ON))[1][48, 70:].all()


def test_a_fine_mesh_is_simplified(tmp_path):
    paddle().subdivide(iterations=4).export(tmp_path / "fine.stl")
    instrument = own.read_instrument(tmp_path / "fine.stl", "fine.stl")
    assert len(instrument.mesh.corners) < 2.1 * own.MAX_TRIANGLES
    assert drawn(instrument, Pose(**SIDE_ON))[1][48, 70:].all()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tip.stl", b"", "no surface"),
        ("tip.stl", bytes(range(256)) * 3, "no surface"),
        ("tip.stl", paddle().export(file_type="stl")[:500], "no surface"),
        ("tip.obj", b"v 0 0 0\nv 1 1 1\n", "no surface"),
        ("tip.obj", b"v 0 0 0\nf 1 2 9\n", "no surface"),
        ("tip.step", b"ISO-10303-21;", "STL or OBJ"),
    ],
    ids=["empty", "noise", "cut short", "points", "bad index", "another format"],
)
def test_an_unreadable_mesh_is_named(tmp_path, name, content, cause):
    (tmp_path / "upload").write_bytes(content)
    with pytest.raises(BadInput, match=f"^{name}: .*{cause}"):
        own.read_instrument(tmp_path / "upload", name)
