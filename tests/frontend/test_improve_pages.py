"""The pages of models, runs and datasets."""

import json
import zipfile

import pytest
import trimesh
from playwright.sync_api import expect

from tests.frontend.browser import allow_failed_requests, check_page, expect_toast
from tests.frontend.test_admins_day import press, promoted_model
from tests.ml.segment.toy_model import toy_model
from tests.webapp.material import labelled_zip

# Finds elements that are clipped or scroll sideways, and cells squeezed to a width of a few letters.
UNREADABLE = """() => [
    ...[...document.querySelectorAll("html, .bar nav, .flush")].filter((box) => box.scrollWidth > box.clientWidth),
    ...[...document.querySelectorAll("tbody :is(th, td)")].filter((cell) => {
        const text = document.createRange();
        text.selectNodeContents(cell);
        const { width, height } = text.getBoundingClientRect();
        return width < 50 && height > 34;
    }),
].map((part) => part.outerHTML.slice(0, 120))"""


@pytest.fixture(scope="module")
def models(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    names = ("Theatre 4 fine-tuned", "new-instrument-stapler")
    for name in names:
        toy_model(folder / name).write_zip(folder / f"{name}.zip")
    return [site.upload("models", "bundle", folder / f"{name}.zip") for name in names]


def test_a_stale_page_does_not_roll_back_or_promote(site, visit, models):
    page, (first, second) = visit("ada"), models
    site.post(f"models/{first['id']}/promote")
    page.goto("/models/")
    site.post(f"models/{second['id']}/promote")
    for button in ("Roll back", "Promote"):
        with allow_failed_requests(page, 409):
            press(page, button)
            page.get_by_role("dialog").get_by_role("button", name=button).click()
            expect_toast(page, f"is now {second['name']}")
            page.get_by_role("button", name="Dismiss").click()
        assert promoted_model(site) == second["name"]
    for _ in models:
        site.post("models/rollback")


def test_an_empty_zip_is_refused_and_its_form_takes_another(visit, tmp_path):
    (empty := tmp_path / "empty.zip").touch()
    zipfile.ZipFile(no_files := tmp_path / "no files.zip", "w").close()
    (page := visit("olga")).goto("/datasets/")
    press(page, "Upload a dataset")
    page.locator("[type=file]").set_input_files(empty)
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_have_text("empty.zip: the file is empty")
    (text := tmp_path / "notes.zip").write_text("not a zip")
    page.locator("[type=file]").set_input_files(text)
    with allow_failed_requests(page, 400):
        press(page, "Upload")
        expect(page.get_by_role("alert")).to_contain_text("notes.zip: not a zip")
    assert page.request.get("/api/v1/uploads/").json()["count"] == 0
    page.locator("[type=file]").set_input_files(no_files)
    press(page, "Upload")
    expect(page.locator(".note.error")).to_contain_text("no files.zip")


def test_a_run_like_another_has_its_mesh_and_settings(site, visit, tmp_path):
    trimesh.creation.capsule(60, 3, (8, 8)).export(mesh := tmp_path / "probe.stl")
    settings = json.dumps({"count": 1, "width": 160, "height": 128, "seed": 7000})
    first = site.succeeded(site.upload("renders", "meshes", mesh, settings=settings))
    (page := visit("ada")).goto(f"/training/{first['id']}/")
    press(page, "Start a similar run", "link")
    expect(page.get_by_label("probe.stl")).to_be_checked()
    check_page(page, "new-run-like")
    with page.expect_navigation():
        press(page, "Start")
    again = site.succeeded({"id": page.url.split("/")[-2]})
    assert again["id"] != first["id"] and again["params"] == first["params"]


def test_tables_fit_a_phone_and_three_models_a_laptop(site, visit, models, tmp_path):
    dataset = site.upload("datasets", "archive", labelled_zip(tmp_path / "Labelled in the lab.zip"))
    site.succeeded(dataset["job"])
    body = {"datasets": dataset["id"], "models": [model["id"] for model in models]}
    job = site.succeeded(site.post("evaluations", json=body))["id"]
    page = visit("ada")
    page.set_viewport_size({"width": 390, "height": 844})
    for path in ("jobs", f"jobs/{job}", "workers", "audit", "people", "teams", "models", "datasets"):
        page.goto(f"/{path}/")
        assert page.evaluate(UNREADABLE) == [], path
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"/models/comparisons/{job}/")
    page.get_by_text("Dice by case").click()
    assert page.evaluate(UNREADABLE) == []
