import json
import zipfile

import pytest

from tests.webapp.correcting import fetch_image
from tests.webapp.material import HEIGHT, WIDTH, labelled_zip
from webapp.core import storage


def test_the_check_says_what_a_set_holds(dataset):
    assert dataset["is_ready"] and dataset["name"] == "frames"
    assert dataset["job"]["result"]["frames"] == 10


def test_options_fix_an_ambiguous_dataset_without_a_second_upload(admin, tmp_path):
    dataset = admin.upload("datasets", "archive", labelled_zip(tmp_path / "mine.zip", masks="masks")).json()
    error = admin.finished(dataset["job"])["error"]
    assert "mine.zip" in error and str(tmp_path) not in error
    assert admin.call("trainings", datasets=dataset["id"]).status_code == 409

    again = admin.call(f"datasets/{dataset['id']}/check", options={"mask_class": "blood"}).json()
    assert admin.finished(again["job"])["result"]["pixels"]["blood"] > 0


def test_options_come_with_the_upload(admin, tmp_path):
    archive = labelled_zip(tmp_path / "mine.zip", masks="masks")
    dataset = admin.upload("datasets", "archive", archive, options=json.dumps({"mask_class": "instrument"})).json()
    assert admin.finished(dataset["job"])["result"]["pixels"]["instrument"] > 0


@pytest.mark.parametrize("options", ['{"mask_class": "liver"}', '{"colour": 1}', "[", "[]"])
def test_wrong_options_are_refused_at_once(admin, tmp_path, options):
    answer = admin.upload("datasets", "archive", labelled_zip(tmp_path / "mine.zip"), options=options)
    assert answer.status_code == 400 and answer.json()["detail"].startswith("options: ")


def test_what_is_not_a_zip_is_refused_by_name(admin, clip):
    assert admin.upload("datasets", "archive", clip).json()["detail"].startswith("Jane Doe.mp4: not a zip")


def test_an_archive_with_an_outside_path_leaves_nothing_unpacked(admin, tmp_path, settings):
    with zipfile.ZipFile(labelled_zip(tmp_path / "mine.zip"), "a") as archive:
        archive.writestr("../outside.png", b"")
    dataset = admin.upload("datasets", "archive", tmp_path / "mine.zip").json()
    assert "mine.zip" in admin.finished(dataset["job"])["error"]
    assert not list(settings.FILES_DIR.rglob("*.png"))


@pytest.mark.parametrize("format", ["coco", "cvat-masks"])
def test_an_export_reads_back_the_same(admin, dataset, tmp_path, format):
    job = admin.finished(admin.call(f"datasets/{dataset['id']}/exports", format=format).json())
    (tmp_path / "back.zip").write_bytes(admin.get(job["files"][f"{format}.zip"]).getvalue())
    back = admin.finished(admin.upload("datasets", "archive", tmp_path / "back.zip").json()["job"])
    assert back["result"]["pixels"] == dataset["job"]["result"]["pixels"]


def test_a_dataset_is_not_deleted_while_a_job_uses_it(admin, dataset, settings):
    job, url = admin.call("evaluations", datasets=dataset["id"]).json(), f"/api/v1/datasets/{dataset['id']}/"
    assert admin.delete(url).status_code == 409
    admin.call(f"jobs/{job['id']}/cancel")
    assert admin.delete(url).status_code == 204
    assert not list(storage.walk(settings.FILES_DIR / "datasets"))
    admin.call(f"jobs/{job['id']}/resume")
    assert "has been deleted" in admin.finished(job)["error"]


def test_a_set_is_browsed_with_its_masks(viewer, dataset):
    url = f"/api/v1/datasets/{dataset['id']}/frames/"
    previews = viewer.get(url, {"case": "case1", "showing": "instrument"}).json()["results"]
    assert [preview["name"] for preview in previews] == ["images/case1__2.png", "images/case1__3.png"]
    assert viewer.get(url, {"showing": "blood"}).json()["count"] == 0
    assert fetch_image(viewer, previews[0]["files"]["picture.jpg"]).shape == (HEIGHT, WIDTH, 3)
    labels = fetch_image(viewer, previews[0]["files"]["labels.png"])
    assert labels[80, 90] and not labels[150, 20]
    assert viewer.get(f"{url}99/picture.jpg").status_code == 404


def test_a_finished_upload_becomes_one_dataset(admin, tmp_path):
    content, tus = labelled_zip(tmp_path / "mine.zip").read_bytes(), {"Tus-Resumable": "1.0.0"}
    begun = {"Upload-Length": str(len(content)), "Upload-Metadata": "filename bWluZS56aXA="}
    upload = admin.post("/api/v1/uploads/", headers=tus | begun)
    admin.patch(
        upload["Location"],
        content,
        content_type="application/offset+octet-stream",
        headers=tus | {"Upload-Offset": "0"},
    )
    first, again = (admin.call("datasets", upload=upload.json()["id"]) for _ in range(2))
    assert (first.json()["name"], again.status_code) == ("mine", 400)
    assert admin.finished(first.json()["job"])["result"]["frames"] == 10
    assert "Send a file" in admin.call("datasets").json()["detail"]


def test_lists_are_filtered(admin, dataset):
    admin.call("datasets/corrected", name="Scope 2")
    for query, names in [
        ({"search": "SCOPE"}, ["Scope 2"]),
        ({"origin": "uploaded"}, ["frames"]),
        ({"own": False}, []),
    ]:
        assert [row["name"] for row in admin.get("/api/v1/datasets/", query).json()["results"]] == names


def test_test_cases_are_added_and_removed_without_overwriting_others(admin, clip):
    first, second, third = (admin.case(clip)["id"] for _ in range(3))
    url = f"/api/v1/datasets/{admin.call('datasets/corrected', name='Scope 2').json()['id']}/"
    admin.patch(url, {"test_cases": [first, second]}, format="json")
    changed = admin.patch(url, {"add_test_cases": [third], "remove_test_cases": [first]}, format="json")
    assert changed.json()["test_cases"] == sorted([second, third])
