import numpy as np
import pytest

from ml.datasets.sample import IGNORE
from ml.training.examples import IN_THE_BODY, IN_THE_CAMERA, Examples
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
        red, green, _ = example.pictures[0].astype(int).transpose(2, 0, 1)
        assert np.mean(red[example.labels[0] == 1] < green[example.labels[0] == 1] + 30) > 0.9
        assert not (example.labels == 1).all(axis=0).any()


@pytest.mark.parametrize("change", IN_THE_BODY + IN_THE_CAMERA, ids=lambda change: change.__name__)
def test_each_change_alters_the_picture_and_repeats_with_its_seed(change, tmp_path):
    samples, recipe = drawn_samples(tmp_path), tiny_recipe({change.__name__: 1})
    plain, first, second = ([e.pictures for e in examples(samples, r, 4)] for r in (tiny_recipe(), recipe, recipe))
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
        now, before = example.pictures.astype(int)
        assert np.median(abs(now - before)) <= 1
        assert not np.array_equal(now, before)
