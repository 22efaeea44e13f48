import pytest

from ml.errors import BadInput
from ml.training.recipe import RECIPES
from ml.training.schedule import rate_at

LEAST = 'name = "Żółć"\n[training]\nsteps = 100\n'


@pytest.mark.parametrize("name", RECIPES.shipped())
def test_shipped_recipes_are_valid(name):
    assert RECIPES.load(name).name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = ", "not valid TOML"),
        (LEAST + "rat = 0.1", "training.rat"),
        (LEAST + "rate = nan", "training.rate"),
        (LEAST + "epochs = 3", "either steps or epochs"),
        (LEAST + "batch = 1\n[augment]\nmixup = 0.5", "batch of 2"),
        (LEAST + '[network]\nkind = "unet"\nsecond_input = true', "only eugnet"),
        (LEAST + '[network]\nencoder = "hf-hub:someone/else"', "network.encoder"),
        (LEAST + "[input]\nwidth = 100", "input.width"),
        ('extends = "../recipes/default"\n' + LEAST, "extends: give one of .*fine-tune"),
        ('extends = ["default"]\n' + LEAST, "extends: give one of"),
        ('extends = "default"\naugment = 1', "augment"),
        (LEAST + "#" * 2**16, "at most"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_faulty_recipe_names_the_file_and_the_cause(text, cause):
    with pytest.raises(BadInput, match=rf"mine\.toml: .*{cause}"):
        RECIPES.parse(text, "mine.toml")


def test_a_recipe_saved_by_notepad_reads_the_same(tmp_path):
    (tmp_path / "mine.toml").write_text(LEAST, "utf-8-sig", newline="\r\n")
    assert RECIPES.load(tmp_path / "mine.toml") == RECIPES.parse(LEAST, "")


def test_a_recipe_takes_what_it_does_not_say_from_the_one_it_extends():
    mine = RECIPES.parse('extends = "default"\nseed = 7\n[training]\nbatch = 4\nsource_weights = {}', "")
    expected = RECIPES.load("default").model_dump() | {"seed": 7}
    expected["training"] |= {"batch": 4, "source_weights": {}}
    assert mine.model_dump() == expected
    assert mine.augment.haze == RECIPES.load("default").augment.haze > 0


@pytest.mark.parametrize("name", [name for name in RECIPES.shipped() if not name.startswith("default")])
def test_a_recipe_for_anyones_frames_names_no_source(name):
    assert not RECIPES.load(name).training.source_weights


def test_a_fine_tune_needs_a_model():
    with pytest.raises(BadInput, match="name the model"):
        RECIPES.load("fine-tune").check_start(None)


def test_a_cycle_runs_between_its_two_rates():
    training = RECIPES.parse(LEAST + 'schedule = "cyclical"\nrate = 1e-2\ncycles = 2', "").training
    assert [rate_at(step, 100, training) for step in (0, 25, 50, 75)] == pytest.approx([1e-4, 1e-2, 1e-4, 1e-2])


def test_decay_warms_up_and_ends_near_nothing():
    training = RECIPES.parse(LEAST, "").training
    assert [rate_at(step, 100, training) for step in (0, 20, 99)] == pytest.approx([2e-4, 1e-3, 1e-3 / 70])
