import io
import json
import zipfile

import pytest
import trimesh

from ml.sim2real.gan.bundle import open_generator
from tests.ml.sim2real.material import TINY
from tests.webapp.correcting import corrected_cases, write_scenes
from tests.webapp.fixtures import work
from webapp.datasets.aliases import alias_of

SMALL = {"count": 3, "width": 160, "height": 128}


def succeeded(admin, answer):
    assert answer.status_code == 201, answer.content
    job = admin.finished(answer.json())
    assert job["state"] == "succeeded", job["error"]
    work()  # the check of a dataset that it made
    return job


def test_each_step_makes_what_the_next_takes_and_all_can_be_downloaded(admin, dataset, clip, tmp_path):
    rendering = succeeded(admin, admin.call("renders", datasets=[dataset["id"]], settings=SMALL))
    renders = rendering["result"]["dataset"]
    learning = admin.call("cyclegans", renders=renders, cases=[admin.case(clip, quick="true")["id"]], gan_recipe=TINY)
    assert admin.delete(f"/api/v1/datasets/{renders}/").status_code == 409
    learning = succeeded(admin, learning)
    generator = admin.read(f"generators/{learning['result']['generator']}")
    (tmp_path / "generator.zip").write_bytes(admin.get(generator["bundle"]).getvalue())
    assert open_generator(tmp_path / "generator.zip").sha256 == generator["sha256"]

    translating = succeeded(admin, admin.call("translations", renders=renders, generator=generator["id"]))
    made = translating["result"]
    assert (made["frames"], made["dropped"], admin.read(f"datasets/{made['dataset']}")["is_ready"]) == (3, {}, True)
    names = zipfile.ZipFile(io.BytesIO(admin.get(f"/api/v1/datasets/{made['dataset']}/archive/").getvalue())).namelist()
    assert sum(name.startswith(("images/synthetic-", "instrument/synthetic-")) for name in names) == 6
    for job, folder in ((rendering, "renders"), (learning, "cyclegan"), (translating, "translated")):
        assert admin.get(job["files"][f"{folder}/sheet.jpg"]).getvalue().startswith(b"\xff\xd8")


def test_an_uploaded_mesh_is_drawn_alone(admin, tmp_path):
    trimesh.creation.capsule(60, 3, (8, 8)).export(tmp_path / "probe.stl")
    job = succeeded(admin, admin.upload("renders", "meshes", tmp_path / "probe.stl", settings=json.dumps(SMALL)))
    assert (job["params"]["meshes"], job["params"]["settings"]["instruments"]) == (["probe.stl"], [])
    assert job["result"]["frames"] == 3


def test_a_run_that_has_nothing_to_validate_on_is_not_queued(admin):
    renders = succeeded(admin, admin.call("renders", settings=SMALL))["result"]["dataset"]
    assert "all synthetic" in admin.call("trainings", datasets=renders).json()["detail"]
    assert admin.call("trainings", datasets=renders, recipe="new-instrument").status_code == 201
    admin.force_login(admin.user)
    assert 'keep = "last"' in admin.get("/training/new/", {"dataset": renders}).context["recipe"]["text"]


def test_what_cannot_work_is_never_queued(admin, outsider, dataset, clip, tmp_path):
    (tmp_path / "tip.stl").write_text("not a mesh")
    real, case = {"datasets": [dataset["id"]]}, admin.case(clip)["id"]
    answers = {
        "tip.stl: no surface": admin.upload("renders", "meshes", tmp_path / "tip.stl"),
        "settings: count": admin.call("renders", settings={"count": 0}),
        "real frames are too small": admin.call("renders", **real, settings={"width": 1920, "height": 1080}),
        "not a rendered frame": admin.call("cyclegans", **real, renders=dataset["id"]),
        "no real frames": admin.call("adaptations", settings=SMALL),
        "renders are too small": admin.call("adaptations", **real, settings=SMALL, gan_recipe="paper"),
        "gan_recipe: give": admin.call("adaptations", **real, settings=SMALL, gan_recipe="huge"),
        "takes a labelled dataset": admin.call("adaptations", cases=[case], settings=SMALL, recipe="fine-tune"),
        "no case": outsider.call("renders", cases=[case]),
        "no dataset": outsider.call("renders", **real),
    }
    for cause, answer in answers.items():
        assert answer.status_code == 400 and cause in answer.json()["detail"], answer.content
    assert {job["kind"] for job in admin.read("jobs")["results"]} == {"dataset_check", "analysis"}


@pytest.mark.parametrize("path", ["renders", "adaptations"])
def test_a_deleted_case_fails_the_job_by_name(admin, clip, path):
    case = admin.case(clip)["id"]
    job = admin.call(path, cases=[case], settings=SMALL).json()
    admin.delete(f"/api/v1/cases/{case}/")
    assert admin.finished(job)["error"] == "A case of this job has been deleted."


def test_the_recording_of_a_held_out_case_gives_no_background(admin, clip, tmp_path):
    [tested], dataset = corrected_cases(admin, write_scenes(tmp_path / "scenes.mp4", "a"), 1)
    admin.patch(f"/api/v1/datasets/{dataset}/", {"test_cases": [tested["id"]]}, format="json")
    real, other = {"datasets": [dataset], "settings": SMALL}, admin.case(clip, quick="true")["id"]
    assert "only validation, test" in admin.call("renders", **real, cases=[tested["id"]]).json()["detail"]
    made = succeeded(admin, admin.call("renders", **real, cases=[tested["id"], other]))["result"]["dataset"]
    archive = zipfile.ZipFile(io.BytesIO(admin.get(f"/api/v1/datasets/{made}/archive/").getvalue()))
    assert json.loads(archive.read("synthetic.json"))["background_cases"] == [alias_of(other)]
