"""Corrects frames, fine-tunes, compares, promotes and rolls back, in a browser and against a real worker."""

import re

import pytest
from playwright.sync_api import expect

from tests.frontend.browser import allow_failed_requests, check_page
from tests.frontend.editing import Editor
from tests.trocar.served import until
from tests.webapp.correcting import write_scenes
from tests.webapp.material import labelled_zip

SHORT_RECIPE = 'name = "short"\nfine_tune = true\n[training]\nsteps = 4\nbatch = 2\ncrop = [64, 64]\nchecks = 2\n'
LOW_PRIORITY_TIMEOUT_MS = 1_200_000  # these jobs run at a low priority, so they are slow on a busy machine
MARKUP = "<img src=x onerror=alert(1)>"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).last.click()


def confirm(page, name):
    press(page, name)
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name=name).click()


def go(page, section):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()


def promoted_model(site):
    return next(model["name"] for model in site.get("models")["results"] if model["promoted"])


@pytest.fixture
def names(site, tmp_path):
    """Return the names of three analysed cases."""
    names = [f"Scope trial {letter} {MARKUP}" for letter in "ABC"]
    for name, plan in zip(names, ("ab", "c", "d"), strict=True):
        video = write_scenes(tmp_path / f"{plan}.mp4", plan)
        site.succeeded(site.upload("cases", "video", video, name=name, quick="true", bench="true")["job"])
    return names


def correct(page, name):
    go(page, "Correct")
    press(page, name, "link")
    press(page, "Find frames")
    expect(page.get_by_text("frames that you asked for")).to_be_visible()
    frames = page.locator(".album li").count()
    press(page, "Start correcting", "link")
    for left in range(frames, 0, -1):
        Editor(page).stroke((20, 100), (120, 120))
        with page.expect_navigation():
            press(page, "Save and next" if left > 1 else "Save and finish")
    expect(page.get_by_role("heading", name=f"{frames} of {frames} corrected")).to_be_visible()
    return frames


def test_the_admins_day(site, visit, names):
    page, before = visit("ada"), promoted_model(site)
    page.goto("/datasets/")
    press(page, "New set for corrections")
    page.get_by_role("dialog").get_by_label("Name").fill("Theatre 4")
    press(page, "Create")
    expect(page.get_by_text("No corrected frame yet")).to_be_visible()
    assert [correct(page, name) for name in names] == [2, 1, 1]
    check_page(page, "correct-case")

    go(page, "Datasets")
    press(page, "Theatre 4", "link")
    page.get_by_role("checkbox", name=names[2]).check()
    press(page, "Save")
    expect(page.locator(".album .badge")).to_have_text(["test"])
    check_page(page, "dataset-corrected")

    press(page, "Train on it", "link")
    page.get_by_label("Name").fill("Our scope")
    page.get_by_label("Recipe", exact=True).fill(SHORT_RECIPE.replace("steps", "stepz"))
    with allow_failed_requests(page, 400):
        press(page, "Start")
        expect(page.get_by_role("alert")).to_contain_text("training.stepz")
    check_page(page, "new-run")
    page.get_by_label("Recipe", exact=True).fill(SHORT_RECIPE)
    press(page, "Start")
    site.freeze(until(lambda: site.get("trainings")["results"])[0])
    press(page, "Cancel")
    press(page, "Resume")
    expect(page.get_by_role("img", name=re.compile("Loss by step: .* at step 4"))).to_be_visible(
        timeout=LOW_PRIORITY_TIMEOUT_MS
    )
    expect(page.get_by_text("It made Our scope")).to_be_visible(timeout=LOW_PRIORITY_TIMEOUT_MS)
    check_page(page, "run")

    press(page, "Compare with the model in use", "link")
    press(page, "Compare")
    expect(page.get_by_text("1 frame of 1 case")).to_be_visible(timeout=LOW_PRIORITY_TIMEOUT_MS)
    expect(page.locator("h1")).to_have_text(re.compile(r"Our scope \(version \d+\) against .+ \(version \d+\)"))
    expect(page.locator(".strip figure")).to_have_count(3)
    expect(page.locator(".strip")).to_contain_text(names[2])
    expect(page.get_by_text(re.compile("On instrument, Our scope .* cannot be called"))).to_be_visible()
    check_page(page, "comparison")

    confirm(page, "Promote")
    expect(page.get_by_role("row", name="Our scope")).to_contain_text("In use")
    assert promoted_model(site) == "Our scope"
    confirm(page, "Roll back")
    expect(page.get_by_text("Rolled back").first).to_be_visible()
    assert promoted_model(site) == before
    check_page(page, "models")

    press(page, "Our scope", "link")
    page.locator("summary", has_text="Trained on").click()
    expect(page.locator(".listing").first).to_contain_text(names[0])
    with page.expect_download() as download:
        press(page, "Download", "link")
    assert download.value.suggested_filename.endswith(".zip")


def test_an_ambiguous_zip_is_uploaded_explained_browsed_and_shared(visit, tmp_path):
    page, other = visit("ada"), visit("olga")
    page.goto("/datasets/")
    press(page, "Upload a dataset")
    page.locator("[type=file]").set_input_files(labelled_zip(tmp_path / "From the lab.zip", masks="masks"))
    press(page, "Upload")
    page.get_by_role("button", name="Set reading options").click(timeout=LOW_PRIORITY_TIMEOUT_MS)
    page.get_by_label("Label", exact=True).fill("255")
    page.get_by_label("Meaning").first.select_option("blood")
    check_page(page, "dataset-options")
    press(page, "Check again")
    expect(page.locator(".album li")).to_have_count(10, timeout=LOW_PRIORITY_TIMEOUT_MS)
    page.get_by_label("Case", exact=True).select_option("case1")
    expect(page.locator(".album li")).to_have_count(2)
    press(page, "Enlarge this frame")
    expect(page.locator("#enlarged img")).to_have_count(2)
    press(page, "Close")

    page.get_by_label("More").click()
    press(page, "Share")
    page.get_by_label("elsewhere").check()
    press(page, "Save")
    expect(page.get_by_text("Shared with 1 team")).to_be_visible()
    other.goto("/datasets/")
    press(other, "From the lab", "link")
    expect(other.locator(".album li")).to_have_count(10)
    expect(other.locator("main")).not_to_contain_text("case1")
