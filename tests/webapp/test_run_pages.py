import pytest

from tests.webapp.test_sharing import page
from webapp.training.charts import BOTTOM, RIGHT, TOP, charts_of


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("correct", "No case to correct yet"),
        ("datasets", "No dataset yet"),
        ("training", "Nothing has been trained yet"),
        ("training/new", "Nothing to train on yet"),
        ("models/comparisons", "No comparison yet"),
        ("models/comparisons/new", "Nothing to compare them on yet"),
        ("models/generators", "No generator yet"),
    ],
)
def test_an_empty_page_says_so(admin, path, words):
    assert words in page(admin, path)


def test_a_run_is_started_again_from_its_own_recipe(admin, dataset):
    recipe = 'name = "</textarea>"\nfine_tune = true\ntraining = {steps = 77}'
    job = admin.call("trainings", datasets=dataset["id"], recipe=recipe).json()
    form = page(admin, "training/new", like=job["id"])
    assert "steps = 77}</textarea>" in form and form.count("</textarea>") == 1
    assert f'value="{dataset["id"]}" checked' in form


def test_a_curve_leaves_out_what_was_not_measured():
    table = b"step,rate,loss,instrument_dice,blood_dice\n5,0.1,0.37,,\n10,0.1,nan,1,\n"
    loss, dice = charts_of(table)
    assert (loss.title, loss.top, loss.latest, loss.steps) == ("Loss", "0.4", "0.370", 5)
    assert TOP < loss.points[0][1] < BOTTOM
    assert (dice.title, dice.points) == ("Instrument Dice", [(RIGHT, TOP)])
