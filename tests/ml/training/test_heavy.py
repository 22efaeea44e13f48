import numpy as np
import pytest

from ml.training.augment import heavy
from ml.training.augment.scene import Scene
from ml.training.examples import IN_THE_CAMERA
from ml.training.recipe import RECIPES

CHANGES = [change for change in IN_THE_CAMERA if change.__module__ == heavy.__name__]


def scene():
    label = np.zeros((96, 128), np.uint8)
    label[30:60, 40:] = 1
    return Scene(np.where(label[..., None], 0.2, np.float32([0.8, 0.7, 0.6])), {"instrument": label})


def test_the_papers_recipe_uses_all_eight():
    recipe = RECIPES.load("sim-to-real")
    assert [getattr(recipe.augment, change.__name__) > 0 for change in CHANGES] == [True] * 8
    assert (recipe.network.kind, recipe.training.batch, recipe.training.momentum) == ("unet", 4, 0.75)


@pytest.mark.parametrize("change", CHANGES)
def test_each_changes_the_picture_and_only_a_warp_moves_the_labels(change):
    change(changed := scene(), np.random.default_rng(0))
    assert changed.image.dtype == np.float32
    assert 0 <= changed.image.min() <= changed.image.max() <= 1
    assert np.abs(changed.image - scene().image).max() > 0.02
    assert (changed.instrument != scene().instrument).any() == (change is heavy.elastic)


def test_a_warp_keeps_the_labels_on_the_instrument():
    heavy.elastic(warped := scene(), np.random.default_rng(0))
    assert ((warped.image[..., 0] < 0.5) == warped.instrument).mean() > 0.998
