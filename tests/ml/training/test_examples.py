from dataclasses import replace

import numpy as np
import pytest

from ml.datasets.sample import IGNORE
from ml.training.examples import IN_THE_CAMERA, IN_THE_SCENE, INSIDE_ONLY, OUTSIDE_SOURCE, Examples
from ml.training.frames import Frames
from ml.training.plan import plan_run
from tests.ml.training.tiny import drawn_samples, tiny_recipe


def examples(samples, recipe, count=12):
    plan = plan_run(recipe, samples, None, [])
    made = Examples(Frames(plan.train, plan.card.input), plan.shares, recipe, plan.card)
    return [made[number] for number in range(count)]


def test_labels_move_with_the_picture(tmp_path):
    recipe = tiny_recipe({"flip": 0.5, "upend": 0.5, "rotation": 90, "zoom": (0.7, 1.6), "paste_instruments": 0.5})
    for example in examples(drawn_samples(tmp_path), recipe):
        red, green, _ = example.images[0].astype(int).transpose(2, 0, 1)
        assert np.mean(red[example.labels[0] == 1] < green[example.labels[0] == 1] + 30) > 0.9
        assert not (example.labels == 1).all(axis=0).any()


@pytest.mark.parametrize("change", IN_THE_SCENE + INSIDE_ONLY + IN_THE_CAMERA, ids=lambda change: change.__name__)
def test_each_change_alters_the_picture_and_repeats_with_its_seed(change, tmp_path):
    samples, recipe = drawn_samples(tmp_path), tiny_recipe({change.__name__: 1})
    plain, first, second = ([e.images for e in examples(samples, r, 4)] for r in (tiny_recipe(), recipe, recipe))
    assert np.array_equal(first, second)
    assert not np.array_equal(first, plain)


def test_an_unlabelled_class_stays_unknown(tmp_path):
    samples = drawn_samples(tmp_path, ["instrument"], "a", "train") + drawn_samples(tmp_path, cases="b", split="train")
    samples += drawn_samples(tmp_path, cases="c", split="val")
    made = examples(samples, tiny_recipe({"paint_blood": 1, "paste_instruments": 1}), 20)
    assert 0 < sum((example.labels[1] == IGNORE).all() for example in made) < 20


def test_gridmask_can_hide_instruments_only_and_leaves_labels_whole(tmp_path):
    samples = drawn_samples(tmp_path)
    hidden = examples(samples, tiny_recipe({"gridmask": {"probability": 1, "instruments_only": True}}))
    assert any((example.shown == 0).any() for example in hidden)
    for example, plain in zip(hidden, examples(samples, tiny_recipe()), strict=True):
        assert np.array_equal(example.labels, plain.labels)
        assert (example.labels[0][example.shown == 0] == 1).all()


def test_the_second_input_is_a_near_view_under_the_same_changes(tmp_path):
    recipe = tiny_recipe({"colour_cast": 1, "flip": 0.5}, {"kind": "eugnet", "width": 4, "second_input": True})
    for example in examples(drawn_samples(tmp_path), recipe):
        now, before = example.images.astype(int)
        assert np.median(abs(now - before)) <= 1
        assert not np.array_equal(now, before)


def outside_samples(folder):
    rooms = [replace(sample, source=OUTSIDE_SOURCE) for sample in drawn_samples(folder, cases="a", split="train")]
    return rooms + drawn_samples(folder, cases="b", split="val")


def test_blood_is_painted_on_outside_views_but_a_flooded_one_is_not_taught_as_outside(tmp_path):
    made = examples(outside_samples(tmp_path), tiny_recipe({"paint_blood": 1}), 40)
    shares = np.array([(example.labels[1] == 1).mean() for example in made])
    inside = np.array([example.inside for example in made])
    assert (shares > 0.7).any() and np.isnan(inside[shares > 0.7]).all()
    assert shares[inside == 0].max() > 0.25


def test_outside_views_get_no_smoke_or_red_cast(tmp_path):
    samples, recipe = outside_samples(tmp_path), tiny_recipe({change.__name__: 1 for change in INSIDE_ONLY})
    plain, changed = ([example.images for example in examples(samples, r, 4)] for r in (tiny_recipe(), recipe))
    assert np.array_equal(plain, changed)
