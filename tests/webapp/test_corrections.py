import json
import zipfile
from io import BytesIO

import pytest

from tests.webapp.correcting import (
    analysed_case,
    corrected_cases,
    fetch_image,
    save_correction,
    suggest_frames,
    write_scenes,
)
from webapp.core import storage
from webapp.datasets.snapshots import open_snapshot
from webapp.jobs.models import Job, State


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes") / "scenes.mp4", "aBa--cd")


@pytest.fixture
def case(admin, video):
    return analysed_case(admin, video)


@pytest.fixture
def frame(admin, case):
    return suggest_frames(admin, case, time_s=0.3)[0]


def samples_of(admin, job, tmp_path):
    with open_snapshot(job["params"]["datasets"][0], admin.user.team_id, tmp_path) as samples:
        return [(s.split, {name: int(plane.sum()) for name, plane in s.read_labels().items()}) for s in samples]


def test_each_scene_inside_the_body_is_suggested_once_most_uncertain_first(member, case, settings):
    frames = suggest_frames(member, case, count=100)
    seen = [" aBa--cd"[1 + int(frame["time_s"] // 2)] for frame in frames]
    assert (seen[0], sorted(seen[1:])) == ("B", ["a", "c", "d"])
    assert [frame["id"] for frame in member.read("frames")["results"]] == [frame["id"] for frame in frames]

    assert member.delete(f"/api/v1/frames/{frames[0]['id']}/").status_code == 204
    pictured = {file.path.parent.name for file in storage.walk(settings.FILES_DIR / "frames")}
    assert pictured == {frame["id"] for frame in frames[1:]}
    assert suggest_frames(member, case, count=100) == []


def test_a_second_attempt_suggests_the_same_frames(admin, case):
    first = suggest_frames(admin, case, count=2)
    Job.objects.filter(pk=first[0]["job"]).update(state=State.QUEUED)
    assert admin.finished({"id": first[0]["job"]})["result"]["frames"] == [frame["id"] for frame in first]
    assert admin.read("frames")["count"] == 2


def test_a_frame_comes_without_its_border_and_with_the_models_masks(admin, case, frame):
    assert (frame["number"], frame["time_s"], frame["correction"]) == (1, 0.25, None)
    rgb, tool = (fetch_image(admin, frame["files"][name]) for name in ("frame.jpg", "model-instrument.png"))
    assert rgb.shape[:2] == tool.shape == (frame["height"], frame["width"]) and 280 <= frame["width"] <= 292
    assert rgb[-10:, :12].max() < 30, "the text in the corner shows"
    assert tool[50, 250] and not tool[100, 100]
    assert suggest_frames(admin, case, time_s=0.49)[0]["id"] == frame["id"]


@pytest.mark.parametrize(("time_s", "cause"), [(8, "outside the body"), (99, "ends at 0:14")])
def test_a_moment_that_cannot_be_corrected_says_why(admin, case, time_s, cause):
    assert cause in admin.finished(admin.call("offers", case=case["id"], time_s=time_s).json())["error"]
    assert admin.read("frames")["count"] == 0


def test_a_bench_case_has_no_outside(admin, video):
    assert suggest_frames(admin, analysed_case(admin, video, bench="true"), time_s=8)


def test_a_replaced_bench_analysis_suggests_no_frame_of_the_room(admin, case):
    analyses = f"cases/{case['id']}/analyses"
    assert admin.finished(admin.call(analyses, quick=True, bench=True).json())["error"] is None
    assert admin.call(analyses, quick=True).json()["id"] == case["job"]["id"]
    assert "outside the body" in admin.finished(admin.call("offers", case=case["id"], time_s=8).json())["error"]


def test_frames_wait_for_the_analysis(admin, video):
    assert admin.call("offers", case=admin.case(video)["id"]).status_code == 409


def test_a_frame_is_saved_corrected_again_and_taken_out(member, frame):
    first = save_correction(member, frame, version=0).json()
    dataset, width = f"datasets/{first['correction']['dataset']}", frame["width"]
    assert fetch_image(member, first["files"]["blood.png"]).sum() == 10 * width
    assert save_correction(member, frame, version=0).status_code == 409

    again = save_correction(member, frame, ["instrument"], rows=0, version=first["version"]).json()
    assert again["correction"]["pixels"] == {"instrument": 0} and "blood.png" not in again["files"]
    contents = {"frames": 1, "cases": 1, "labelled_frames": {"instrument": 1}, "frames_showing": {}}
    assert member.read(dataset)["contents"] == contents
    assert member.get("/api/v1/frames/", {"corrected": "true"}).json()["count"] == 1

    assert member.delete(f"/api/v1/frames/{frame['id']}/correction/").status_code == 204
    assert not member.read(dataset)["is_ready"] and member.read(f"frames/{frame['id']}")["correction"] is None
    assert member.get("/api/v1/frames/", {"corrected": "true"}).json()["count"] == 0


def test_a_frame_moves_to_another_set_and_outlives_it(admin, frame):
    before = save_correction(admin, frame).json()["correction"]["dataset"]
    other = admin.call("datasets/corrected", name="Scope 2").json()["id"]
    save_correction(admin, frame, dataset=other)
    assert [admin.read(f"datasets/{pk}")["contents"]["frames"] for pk in (before, other)] == [0, 1]
    admin.delete(f"/api/v1/datasets/{other}/")
    assert admin.read(f"frames/{frame['id']}")["correction"] is None


def test_a_members_touch_up_stays_in_its_shared_set_and_a_test_case_stays_one(admin, member, outsider, case, frame):
    shared = save_correction(admin, frame).json()["correction"]["dataset"]
    admin.patch(f"/api/v1/datasets/{shared}/", {"test_cases": [case["id"]]}, format="json")
    admin.put(f"/api/v1/datasets/{shared}/sharing/", {"teams": ["elsewhere"]}, format="json")
    for fields in ({}, {"dataset": shared}):
        assert save_correction(member, frame, rows=20, **fields).json()["correction"]["dataset"] == shared
    assert admin.read("datasets")["count"] == 1

    [another] = suggest_frames(member, case, time_s=2)
    second = admin.read(f"datasets/{save_correction(member, another).json()['correction']['dataset']}")
    assert (second["name"], second["test_cases"]) == ("Corrected frames 2", [case["id"]])
    admin.patch(f"/api/v1/datasets/{second['id']}/", {"test_cases": []}, format="json")
    save_correction(member, another, rows=20)
    assert admin.read(f"datasets/{second['id']}")["test_cases"] == []


def test_bad_corrections_change_nothing(admin, frame, dataset):
    answers = {
        "Give a mask": save_correction(admin, frame, [], version=0),
        "blood.png: it is": save_correction(admin, frame | {"width": 7}, ["blood"]),
        "only to a set of corrected": save_correction(admin, frame, dataset=dataset["id"]),
    }
    for cause, answer in answers.items():
        assert answer.status_code == 400 and cause in answer.json()["detail"], answer.content
    assert admin.read(f"frames/{frame['id']}") == frame and admin.read("datasets")["count"] == 1


def test_a_job_reads_the_set_as_it_was_queued(admin, video, tmp_path):
    cases, dataset = corrected_cases(admin, video, 3)
    admin.patch(f"/api/v1/datasets/{dataset}/", {"test_cases": [cases[0]["id"]]}, format="json")
    training = admin.call("trainings", datasets=dataset).json()
    admin.call(f"jobs/{training['id']}/cancel")
    before, frames = samples_of(admin, training, tmp_path), admin.read("frames")["results"]
    assert sorted(str(split) for split, _ in before) == ["None", "None", "test"]

    export = admin.call(f"datasets/{dataset}/exports", format="coco").json()
    save_correction(admin, frames[0], rows=50)
    admin.delete(f"/api/v1/frames/{frames[1]['id']}/correction/")
    admin.patch(f"/api/v1/datasets/{dataset}/", {"test_cases": []}, format="json")
    assert samples_of(admin, training, tmp_path) == before
    zipped = zipfile.ZipFile(BytesIO(admin.get(admin.finished(export)["files"]["coco.zip"]).getvalue()))
    marks = [
        mark for n in zipped.namelist() if n.endswith(".json") for mark in json.loads(zipped.read(n))["annotations"]
    ]
    assert [mark["area"] for mark in marks] == [10 * frames[0]["width"]] * 6
    assert "Patient" not in str(zipped.namelist())

    admin.delete(f"/api/v1/frames/{frames[2]['id']}/")
    admin.call(f"jobs/{training['id']}/resume")
    assert "have been deleted" in admin.finished(training)["error"]


def test_one_case_is_not_enough_to_train_on_but_is_to_compare_on(admin, video):
    cases, dataset = corrected_cases(admin, video)
    admin.patch(f"/api/v1/datasets/{dataset}/", {"test_cases": [cases[0]["id"]]}, format="json")
    assert "another case" in admin.call("trainings", datasets=dataset).json()["detail"]
    job = admin.finished(admin.call("evaluations", datasets=dataset).json())
    [preview] = admin.read(f"evaluations/{job['id']}/frames")["results"]
    assert (job["result"]["frames"], preview["split"]) == (1, "test")
    assert (
        fetch_image(admin, preview["files"]["model-1.png"]).shape
        == fetch_image(admin, preview["files"]["picture.jpg"]).shape[:2]
    )
