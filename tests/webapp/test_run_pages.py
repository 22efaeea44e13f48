import pytest

from tests.webapp.test_sharing import page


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
