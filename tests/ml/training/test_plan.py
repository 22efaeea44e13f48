from dataclasses import replace

import pytest

from ml.errors import BadInput
from ml.segment.card import InputSpec
from ml.training.plan import plan_run
from ml.training.recipe import Recipe
from tests.ml.segment.toy_model import toy_model
from tests.ml.training.tiny import drawn_samples, tiny_recipe


def test_a_new_model_is_not_given_a_class_that_nobody_labelled(tmp_path):
    with pytest.raises(BadInput, match="no training frame labels blood"):
        plan_run(tiny_recipe(), drawn_samples(tmp_path, ["instrument"]), None, [])


def test_frames_that_label_no_class_of_the_model_are_left_out(tmp_path):
    samples = drawn_samples(tmp_path, ["blood"]) + drawn_samples(tmp_path, ["instrument"], cases="xy")
    plan = plan_run(tiny_recipe().model_copy(update={"classes": ("blood",)}), samples, None, [])
    assert {sample.case for sample in plan.train + plan.val} == {"a", "b", "c"}


def test_earlier_data_gets_its_share_and_never_brings_in_a_held_out_case(tmp_path):
    new = drawn_samples(tmp_path, cases="a", split="train") + drawn_samples(tmp_path, cases="b", split="val")
    earlier = drawn_samples(tmp_path, cases="bx") + drawn_samples(tmp_path, cases="y", split="test")
    plan = plan_run(tiny_recipe(earlier_share=0.25), new, None, earlier)
    assert plan.card.trained_cases == ("a", "x")
    assert sum(share for sample, share in zip(plan.train, plan.shares, strict=True) if sample.case == "x") == 0.25


@pytest.mark.parametrize(("own", "other"), [("train", "val"), ("train", "test"), (None, "val")])
def test_a_case_on_both_sides_of_a_split_is_refused(tmp_path, own, other):
    samples = drawn_samples(tmp_path, cases="abc", split=own) + drawn_samples(tmp_path, cases="b", split=other)
    with pytest.raises(BadInput, match=r"more than one split \(1\): b\..*--resplit"):
        plan_run(tiny_recipe(), samples, None, [])


@pytest.mark.parametrize(("stated", "levels"), [({}, True), ({"levels": False}, False)])
def test_a_fine_tune_at_another_size_prepares_pictures_as_its_parent_did(tmp_path, stated, levels):
    parent = toy_model(tmp_path / "parent", size=InputSpec(levels=True, mean=(0, 0, 0)))
    recipe = Recipe(name="wider", input={"width": 512} | stated, training={"steps": 1})
    card = plan_run(recipe, drawn_samples(tmp_path), parent, []).card
    assert card.input == InputSpec(width=512, levels=levels, mean=(0, 0, 0))


def test_epochs_count_training_frames(tmp_path):
    assert plan_run(tiny_recipe(steps=None, epochs=5), drawn_samples(tmp_path), None, []).steps == 5 * 6 / 2


def test_a_weight_for_no_source_is_refused(tmp_path):
    with pytest.raises(BadInput, match="source rendrs"):
        plan_run(tiny_recipe(source_weights={"rendrs": 2}), drawn_samples(tmp_path), None, [])


def test_synthetic_frames_alone_will_do_only_where_no_weights_are_chosen_by_score(tmp_path):
    synthetic = drawn_samples(tmp_path, cases=["synthetic-1", "synthetic-2"])
    plan = plan_run(tiny_recipe(keep="last"), synthetic, None, [])
    assert (len(plan.train), plan.val) == (6, [])
    with pytest.raises(BadInput, match="none is left to validate on"):
        plan_run(tiny_recipe(keep="best"), synthetic, None, [])


def renders_on(folder, *cases):
    return [replace(sample, background_cases=cases) for sample in drawn_samples(folder, cases=["synthetic-1"])]


@pytest.mark.parametrize("seed", range(4))
def test_a_case_whose_tissue_is_in_the_renders_counts_as_trained_on(tmp_path, seed):
    samples = drawn_samples(tmp_path, cases="abc") + renders_on(tmp_path, "a", "b", "z")
    card = plan_run(tiny_recipe().model_copy(update={"seed": seed}), samples, None, []).card
    assert (card.trained_cases, card.validated_cases) == (("a", "b", "synthetic-1", "z"), ("c",))


@pytest.mark.parametrize(("split", "trained"), [(None, {"a", "synthetic-1"}), ("test", {"synthetic-1"})])
def test_with_no_case_to_hold_out_the_last_weights_go_unvalidated(tmp_path, split, trained):
    samples = drawn_samples(tmp_path, cases="a", split=split) + renders_on(tmp_path, "z" if split else "a")
    plan = plan_run(tiny_recipe(keep="last"), samples, None, [])
    assert ({sample.case for sample in plan.train}, plan.val) == (trained, [])
    with pytest.raises(BadInput, match="none is left to validate on"):
        plan_run(tiny_recipe(keep="best"), samples, None, [])
