import re
from pathlib import Path

import ml
from ml.errors import BadInput, Option
from tests.webapp.material import labelled_zip
from tests.webapp.test_sharing import page
from webapp.datasets.option_labels import LABELS, label_option


def test_every_option_that_a_message_can_name_has_a_label():
    source = "".join(path.read_text("utf-8") for path in Path(ml.__file__).parent.rglob("*.py"))
    assert {"label"} < set(re.findall(r"""\b[Oo]ption\(["'](\w+)""", source)) <= LABELS.keys()


def test_only_options_are_reworded():
    error = BadInput("a --label b.png: give ", Option("label", "blood=background"), ".")
    assert str(error) == "a --label b.png: give --label blood=background."
    assert error.message(label_option) == "a --label b.png: give the option “Label rules: blood=background”."


def test_pages_name_an_option_as_the_form_does(admin, tmp_path):
    dataset = admin.upload("datasets", "archive", labelled_zip(tmp_path / "mine.zip", masks="masks")).json()
    assert "“Unnamed masks show blood”" in admin.finished(dataset["job"])["error"]
    for path in (f"datasets/{dataset['id']}", f"jobs/{dataset['job']['id']}", "jobs"):
        shown = page(admin, path)
        assert "“Unnamed masks show blood”" in shown and not re.search(r"--[a-z]", shown)
