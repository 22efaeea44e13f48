import numpy as np
import pytest

from ml.training.gridmask import grid, random_grid


def test_the_grid_tiles_one_unit_from_its_offset():
    unit = np.ones((10, 10))
    unit[6:, 6:] = 0
    expected = np.roll(np.tile(unit, (3, 5)), (2, 3), axis=(0, 1))
    assert np.array_equal(grid(30, 50, r=0.6, d=10, dx=3, dy=2), expected)


def test_the_grid_turns_about_the_centre():
    upright = grid(40, 40, r=0.5, d=12, dx=3, dy=7)
    assert np.array_equal(grid(40, 40, r=0.5, d=12, dx=3, dy=7, degrees=90), np.rot90(upright))


@pytest.mark.parametrize("r", [0.3, 0.6, 0.8])
def test_r_sets_the_share_kept_at_any_angle_up_to_the_corners(r):
    rng = np.random.default_rng(0)
    kept = np.mean([random_grid(rng, 48, 80, r) for _ in range(500)], axis=0)
    assert kept.mean() == pytest.approx(2 * r - r * r, abs=0.01)
    assert kept[[0, 0, -1, -1], [0, -1, 0, -1]] == pytest.approx(2 * r - r * r, abs=0.08)


def test_the_seed_decides_the_grid():
    first, again, other = (random_grid(np.random.default_rng(seed), 48, 80) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
