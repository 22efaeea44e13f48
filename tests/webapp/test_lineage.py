"""Deleting a case, frame or dataset deletes everything that was made from it."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from tests.ml.sim2real.material import TINY
from tests.webapp.correcting import corrected_cases, save_correction, suggest_frames
from tests.webapp.fixtures import work
from tests.webapp.test_synthetic import SMALL, succeeded
from webapp.core import storage
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job
from workers import synthetic

RECIPE = """
name = "tiny"
network = {kind = "unet", width = 4}
input = {width = 64, height = 64}
training = {steps = 1, batch = 2, checks = 1}
"""


@pytest.fixture
def owners(settings):
    """Return a function that lists the ids of the rows with stored files, except models."""

    def owners():
        paths = [file.path.relative_to(settings.FILES_DIR).parts for file in storage.walk(settings.FILES_DIR)]
        return {parts[1] for parts in paths if parts[0] != "models"}

    return owners


def test_nothing_that_shows_a_deleted_case_is_left_in_any_team(admin, outsider, clip, dataset, owners):
    unrelated = succeeded(admin, admin.call("renders", datasets=[dataset["id"]], settings=SMALL))
    untouched = owners()
    (gone, kept), corrected = corrected_cases(admin, clip)
    for job in admin.get("/api/v1/jobs/", {"case": kept["id"]}).json()["results"]:
        untouched |= {job["id"], kept["id"], *job["result"].get("frames", ())}
    admin.put(f"/api/v1/datasets/{corrected}/sharing/", {"teams": ["elsewhere"]}, format="json")

    renders = succeeded(admin, admin.call("renders", cases=[gone["id"]], settings=SMALL))["result"]["dataset"]
    learning = succeeded(admin, admin.call("cyclegans", renders=renders, datasets=[dataset["id"]], gan_recipe=TINY))
    generator = learning["result"]["generator"]
    succeeded(admin, admin.call("translations", renders=unrelated["result"]["dataset"], generator=generator))
    model = succeeded(admin, admin.call("trainings", datasets=[corrected], recipe=RECIPE))["result"]["model"]
    for team in (admin, outsider):
        succeeded(team, team.call(f"datasets/{corrected}/exports", format="coco"))
        succeeded(team, team.call("evaluations", datasets=[corrected]))
    succeeded(outsider, outsider.call("renders", datasets=[corrected], settings=SMALL))

    admin.patch(f"/api/v1/datasets/{corrected}/", {"test_cases": [gone["id"], kept["id"]]}, format="json")
    assert admin.delete(f"/api/v1/cases/{gone['id']}/").status_code == 204
    assert admin.read(f"datasets/{corrected}")["test_cases"] == [kept["id"]]
    assert owners() == untouched | {generator}
    assert outsider.read("jobs")["count"] == 0
    assert admin.read(f"datasets/{corrected}")["contents"]["frames"] == admin.read("frames")["count"] == 1
    assert [admin.read(path)["deleted_cases"] for path in (f"models/{model}", f"generators/{generator}")] == [1, 1]
    assert "Patient" not in str(admin.read(f"models/{model}"))


def test_a_running_job_publishes_nothing_once_its_case_is_gone(admin, clip, owners, monkeypatch):
    case, zipped = admin.case(clip, quick="true"), synthetic._zip_folder

    def delete_midway(*arguments):
        archive = zipped(*arguments)
        admin.delete(f"/api/v1/cases/{case['id']}/")
        return archive

    monkeypatch.setattr(synthetic, "_zip_folder", delete_midway)
    admin.call("renders", cases=[case["id"]], settings=SMALL)
    work()
    assert not owners() and not Dataset.objects.exists()


def images_of(client, job):
    """Return the names of a job's image files, after checking that it stores nothing that it does not list."""
    files = client.read(f"jobs/{job['id']}")["files"]
    row = Job.objects.get(pk=job["id"])
    assert {file.path for file in storage.walk(row.folder)} == {*row.files.values()}
    return [name for name in files if name.endswith((".jpg", ".zip"))]


def test_a_discarded_frame_is_removed_from_exports_comparisons_and_renders(admin, outsider, clip):
    [case], corrected = corrected_cases(admin, clip, 1)
    admin.put(f"/api/v1/datasets/{corrected}/sharing/", {"teams": ["elsewhere"]}, format="json")
    earlier = succeeded(admin, admin.call(f"datasets/{corrected}/exports", format="coco"))
    [frame] = suggest_frames(admin, case, time_s=0.5)
    save_correction(admin, frame, dataset=corrected)
    export = succeeded(admin, admin.call(f"datasets/{corrected}/exports", format="coco"))
    comparison = succeeded(outsider, outsider.call("evaluations", datasets=[corrected]))
    render = succeeded(admin, admin.call("renders", datasets=[corrected], settings=SMALL))
    admin.delete(f"/api/v1/frames/{frame['id']}/correction/")
    assert images_of(outsider, comparison) and images_of(admin, render)

    assert admin.delete(f"/api/v1/frames/{frame['id']}/").status_code == 204
    assert admin.get(export["files"]["coco.zip"]).status_code == 404
    assert [row["id"] for row in admin.read("datasets")["results"]] == [corrected]
    assert not images_of(outsider, comparison) and not images_of(admin, render)
    assert outsider.read(f"evaluations/{comparison['id']}/frames")["count"] == 0
    assert outsider.read(f"jobs/{comparison['id']}")["result"] == comparison["result"]
    assert images_of(admin, earlier) == ["coco.zip"]


@pytest.mark.parametrize("made_by_an_earlier_release", [False, True])
def test_a_deleted_dataset_is_removed_from_comparisons_and_renders(admin, dataset, made_by_an_earlier_release):
    comparison = succeeded(admin, admin.call("evaluations", datasets=[dataset["id"]]))
    render = succeeded(admin, admin.call("renders", datasets=[dataset["id"]], settings=SMALL))
    export = succeeded(admin, admin.call(f"datasets/{render['result']['dataset']}/exports", format="coco"))
    if made_by_an_earlier_release:
        Dataset.objects.update(made_from=[])
        import_module("webapp.datasets.migrations.0004_made_from").trace(apps, None)
    admin.delete(f"/api/v1/jobs/{render['id']}/")

    assert admin.delete(f"/api/v1/datasets/{dataset['id']}/").status_code == 204
    assert not Dataset.objects.exists()
    assert not images_of(admin, comparison) and admin.get(export["files"]["coco.zip"]).status_code == 404
    admin.force_login(admin.user, "django.contrib.auth.backends.ModelBackend")
    page = admin.get(reverse("comparison", args=[comparison["id"]]))
    assert page.status_code == 200 and "Side by side" in page.text
