import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from ml.errors import BadInput
from ml.sim2real.backgrounds import RealFrame
from ml.sim2real.gan import translate
from ml.sim2real.gan.bundle import GeneratorBundle, open_generator
from ml.sim2real.gan.domains import Domains, as_channels
from ml.sim2real.gan.fidelity import measure_fidelity
from ml.sim2real.gan.learner import GanLearner, Pool, choose_pool_slots, hold_loss
from ml.sim2real.gan.networks import Generator, InstanceNorm
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.gan.train import train_generator
from ml.sim2real.render_set import render_set
from ml.sim2real.sources import Sources, find_images
from ml.training.device import Device
from ml.training.run import train
from tests.ml.segment.toy_model import toy_model
from tests.ml.sim2real import material
from tests.ml.sim2real.material import STEEL, TISSUE, Stop, contents, labelled, samples_of, small, stills, stop_at, tiny
from tests.ml.training.tiny import drawn_samples, tiny_recipe

CPU = Device("cpu", torch.float32)


@pytest.fixture(scope="module")
def renders(tmp_path_factory):
    return material.renders(tmp_path_factory.mktemp("renders"))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    return Sources(pictures=find_images(stills(folder / "stills")), model=toy_model(folder / "model"))


@pytest.fixture(scope="module")
def run(renders, real, tmp_path_factory):
    train_generator(tiny(), renders, real, out := tmp_path_factory.mktemp("run"))
    return out


def scene(*rows, colour=STEEL, tissue=TISSUE):
    mask = np.zeros((128, 160), np.uint8)
    for row in rows:
        cv2.line(mask, (160, row), (50, row), 1, 14)
    return np.where(mask[..., None], colour, tissue).astype(np.uint8), mask


SPOILED = {
    "erased": scene(30)[0],
    "invented": scene(30, 90, 60)[0],
    "moved": scene(45, 105)[0],
    "swapped": scene(30, 90, colour=TISSUE, tissue=STEEL)[0],
}


@pytest.mark.parametrize(
    ("how", "drop_reason"), [("erased",) * 2, ("invented",) * 2, ("moved",) * 2, ("swapped", "moved")]
)
def test_a_spoiled_translation_is_caught_and_costs_in_training(how, drop_reason):
    render, mask = scene(30, 90)
    assert measure_fidelity(render, SPOILED[how], mask).drop_reason == drop_reason
    (before, held), (after, _) = (torch.tensor(as_channels(p, mask))[None].split(3, 1) for p in (render, SPOILED[how]))
    assert hold_loss(before, after, held) > 0.01 > hold_loss(before, before, held)


def test_a_new_material_and_a_slight_colour_cast_are_accepted():
    render, mask = scene(30, 90)
    assert (
        measure_fidelity(render, scene(30, 90, colour=(30, 30, 35), tissue=np.add(TISSUE, 10))[0], mask).drop_reason
        is None
    )


def test_the_papers_recipe_has_its_settings_and_networks_that_learn():
    recipe = GAN_RECIPES.load("paper")
    assert (recipe.images, recipe.steps, recipe.batch, recipe.beta, recipe.pool) == (2000, 30000, 1, 0.5, 50)
    assert (recipe.generator_rate, recipe.discriminator_rate, recipe.cycle_weight) == (2e-4, 2e-5, 10)
    with torch.device("meta"):
        assert sum(p.numel() for p in Generator(recipe.generator).parameters()) == pytest.approx(11.4e6, rel=0.04)
    narrow = recipe.generator.model_copy(update={"width": 4, "blocks": 1})
    learner = GanLearner(recipe.model_copy(update={"generator": narrow, "discriminator_width": 4, "crop": 64}), CPU)
    before = [parameter.clone() for parameter in (*learner.generators.parameters(), *learner.critics.parameters())]
    learner.train_step(torch.rand(1, 4, 64, 64), torch.rand(1, 4, 64, 64), 0)
    after = (*learner.generators.parameters(), *learner.critics.parameters())
    assert all((old != new).any() for old, new in zip(before, after, strict=True) if old.ndim > 1)


def test_the_small_generator_starts_by_changing_nothing_at_any_size():
    rgb, mask = material.frame(width=131, height=67)
    assert (translate.apply_generator(Generator(GAN_RECIPES.load("small").generator), rgb, mask) == rgb).all()


def test_the_small_discriminators_learn_heads_on_an_encoder_that_stays_as_it_is():
    learner, image = GanLearner(tiny(), CPU), torch.rand(1, 3, 64, 64)
    critic = learner.critics["to_real"]
    features, heads = critic.extract_features(image), [head[0].weight.clone() for head in critic.heads]
    learner.train_step(torch.rand(1, 4, 64, 64), torch.rand(1, 4, 64, 64), 0)
    assert [(old != head[0].weight).any() for old, head in zip(heads, critic.heads, strict=True)] == [True] * 3
    torch.testing.assert_close(critic.extract_features(image), features, rtol=0, atol=0)


def test_it_learns_the_real_instruments_colour_and_leaves_the_tissue():
    torch.manual_seed(0)
    learner = GanLearner(
        tiny(
            steps=70, decay_share=0.5, cycle_weight=1, identity_weight=0, generator_rate=2e-3, discriminator_rate=2e-3
        ),
        CPU,
    )
    (dark, mask), (light, _) = ([a[:32, 96:128] for a in scene(16, colour=(level,) * 3)] for level in (40, 220))
    learner.pools = torch.nn.ModuleDict({name: Pool(3, 32) for name in learner.generators})
    for critic in learner.critics.values():
        critic.extract_features = None  # or the result would depend on the default model's weights
    for step in range(70):
        learner.train_step(*(torch.tensor(as_channels(image, mask))[None] for image in (dark, light)), step)
    change = translate.apply_generator(learner.kept["to_real"], dark, mask).astype(int) - dark
    assert change[mask > 0].mean() > 40
    assert np.abs(change[:5]).mean() < 12


def test_a_full_pool_gives_back_earlier_pictures_half_of_the_time():
    pool, rng = Pool(5, 1), np.random.default_rng(0)

    def swap(numbers):
        batch = torch.tensor(numbers).float().reshape(-1, 1, 1, 1).repeat(1, 4, 1, 1)
        return pool(batch, choose_pool_slots(rng, numbers, 5))[:, 0]

    given = [int(old) for numbers in np.arange(205).reshape(-1, 5) for old in swap(numbers)]
    assert given[:5] == [0, 1, 2, 3, 4]
    assert 80 < sum(old < n for n, old in enumerate(given)) < 120
    assert len(set(given)) == len(given) - sum(given[:5].count(old) for old in given[5:])


def test_the_norm_is_an_instance_norm():
    features = (3 * torch.rand(2, 5, 8, 8) + torch.rand(2, 5, 1, 1)).contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(InstanceNorm()(features), torch.nn.InstanceNorm2d(5)(features))


def test_a_run_that_diverges_says_so_and_saves_nothing(renders, real, tmp_path):
    with pytest.raises(BadInput, match="became NaN or infinite"):
        train_generator(tiny(cycle_weight=float("nan")), renders, real, tmp_path)
    assert not contents(tmp_path)


def test_a_stopped_run_resumes_to_the_same_generator(renders, real, run, tmp_path):
    with pytest.raises(Stop):
        train_generator(tiny(), renders, real, tmp_path, stop_at(0.7))
    assert {"sheet.jpg", "curves.csv"} <= {path.name for path in tmp_path.iterdir()}
    with pytest.raises(BadInput, match="another recipe"):
        train_generator(tiny(seed=1), renders, real, tmp_path)
    assert train_generator(tiny(), renders, real, tmp_path).sha256 == open_generator(run / "generator.zip").sha256


def test_frames_that_fail_are_dropped_and_counted_also_across_a_stop(renders, run, tmp_path, monkeypatch):
    spoiled, original = translate.read_render(renders[1])[0], translate.apply_generator
    monkeypatch.setattr(translate, "SAVE_EVERY", 2)
    monkeypatch.setattr(
        translate, "apply_generator", lambda g, rgb, mask: original(g, rgb, mask) if (rgb != spoiled).any() else ~rgb
    )
    bundle = open_generator(run / "generator.zip")
    with pytest.raises(Stop):
        translate.translate_set(bundle, renders, tmp_path, stop_at(0.7))
    note = translate.translate_set(bundle, renders, tmp_path)
    assert (note.frames, sum(note.dropped.values())) == (3, 1)
    rows = csv.DictReader((tmp_path / "fidelity.csv").read_text().splitlines())
    assert [bool(row["dropped"]) for row in rows] == [False, True, False, False]
    for kept, render in zip(samples_of(tmp_path), [renders[0], *renders[2:]], strict=True):
        assert kept.synthetic
        assert (kept.read_labels()["instrument"] == render.read_labels()["instrument"]).all()


def test_an_empty_or_unfit_domain_is_refused_before_any_work(renders, real, tmp_path):
    postage = Sources(pictures=find_images(stills(tmp_path / "small", width=60, height=40)))
    bad_inputs = {
        "no renders": (tiny(), [], real),
        "no real frames": (tiny(), renders, Sources()),
        "not a rendered frame": (tiny(), samples_of(material.labelled(tmp_path / "set")), real),
        "renders are too small": (tiny(crop=256), renders, real),
        "real frames are too small": (tiny(), renders, postage),
    }
    for cause, arguments in bad_inputs.items():
        with pytest.raises(BadInput, match=cause):
            train_generator(*arguments, tmp_path / "out")
    assert not contents(tmp_path / "out")


def test_a_render_that_lost_its_mask_is_named(renders, run, tmp_path):
    bare = replace(renders[2], read_labels=dict)
    with pytest.raises(BadInput, match=f"{bare.name}: .* no instrument mask"):
        translate.translate_set(open_generator(run / "generator.zip"), [renders[0], bare], tmp_path)


def test_a_render_is_paired_with_a_real_instrument_of_its_size(renders):
    rgb, _ = material.frame(width=160, height=256)
    frames = [RealFrame.from_arrays("a", rgb, np.indices((256, 160))[0] < rows) for rows in range(4, 100, 5)]
    domains, rng = Domains(renders, frames, (160, 128), tiny()), np.random.default_rng(0)
    thin, thick = (
        [domains._match_real_frame(np.array(c), rng).instrument(0.5).mean() for _ in range(20)] for c in (0.0, 1.0)
    )
    assert max(thin) < min(thick)


def test_only_a_whole_generator_is_used(renders, real, run, tmp_path):
    with pytest.raises(BadInput, match="not a generator"):
        open_generator(real.model.path)
    bundle = open_generator(run / "generator.zip")
    with pytest.raises(BadInput, match="weights are damaged"):
        translate.translate_set(GeneratorBundle("cut", bundle.card, bundle.weights[:-9]), renders, tmp_path)


def test_a_translated_set_knows_whose_tissue_it_shows(run, tmp_path):
    render_set(small(2), Sources(samples_of(labelled(tmp_path / "real", "a"))), tmp_path / "renders")
    translate.translate_set(open_generator(run / "generator.zip"), samples_of(tmp_path / "renders"), tmp_path / "out")
    assert {sample.background_cases for sample in samples_of(tmp_path / "out")} == {("a",)}


def test_a_segmenter_and_a_cyclegan_never_share_a_folder(renders, real, run, tmp_path):
    samples = drawn_samples(tmp_path)
    with pytest.raises(BadInput, match="run of another command"):
        train(tiny_recipe(), [samples], run)
    train(tiny_recipe(steps=1), [samples], tmp_path / "run")
    with pytest.raises(BadInput, match="run of another command"):
        train_generator(tiny(), renders, real, tmp_path / "run")
