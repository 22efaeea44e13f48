import re
from pathlib import Path

import ml
from tests.webapp.material import labelled_zip
from tests.webapp.test_sharing import page
from webapp.flags import unflagged


def test_every_flag_that_a_job_can_name_has_words():
    root = Path(ml.__file__).parent
    sources = [*(root / "datasets").rglob("*.py"), root / "sim2real/sources.py"]
    flags = {flag for path in sources for flag in re.findall(r"--[a-z]+", path.read_text("utf-8"))}
    assert "--label" in flags
    assert [flag for flag in flags if "--" in unflagged(f"give {flag} something")] == []


def test_a_files_name_is_left_alone():
    assert unflagged("a--label.png: give --label blood=background.") == (
        "a--label.png: give the label rule blood=background."
    )


def test_pages_name_a_choice_as_the_form_does(admin, tmp_path):
    dataset = admin.upload("datasets", "archive", labelled_zip(tmp_path / "mine.zip", masks="masks")).json()
    assert "--class" in admin.finished(dataset["job"])["error"]
    for path in (f"datasets/{dataset['id']}", f"jobs/{dataset['job']['id']}", "jobs"):
        shown = page(admin, path)
        assert "“Unnamed masks show blood”" in shown and not re.search(r"--[a-z]", shown)
