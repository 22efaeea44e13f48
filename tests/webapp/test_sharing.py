"""What another team can do with a shared dataset, model or generator, and what it never learns."""

import json
import zipfile
from io import BytesIO

import pytest
from django.test import Client

from ml.segment.bundle import CARD, ONNX_MODEL
from ml.sim2real.gan.bundle import GeneratorBundle, GeneratorCard
from tests.ml.segment.toy_model import toy_model
from tests.webapp.correcting import corrected_cases, save_correction, suggest_frames
from tests.webapp.test_synthetic import SMALL, succeeded
from webapp.datasets.models import Dataset
from webapp.datasets.snapshots import open_snapshot, snapshot

NAME = "case0"  # a case in the uploaded dataset


def share(client, path, *teams):
    return client.put(f"/api/v1/{path}/sharing/", {"teams": teams}, format="json")


def page(script, path, **query):
    (browser := Client()).force_login(script.user, "django.contrib.auth.backends.ModelBackend")
    answer = browser.get(f"/{path}/", query)
    assert answer.status_code == 200
    return answer.text


def unzipped(client, url):
    with zipfile.ZipFile(BytesIO(client.get(url).getvalue())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def model(admin, tmp_path):
    bundle = toy_model(tmp_path / "ours")
    (bundle.path / CARD).write_text(bundle.card.model_copy(update={"trained_cases": (NAME,)}).model_dump_json())
    bundle.write_zip(tmp_path / "ours.zip")
    return admin.upload("models", "bundle", tmp_path / "ours.zip").json()


def test_a_shared_set_and_model_are_used_under_aliases_that_still_match(admin, outsider, dataset, model):
    paths = [f"datasets/{dataset['id']}", f"models/{model['id']}"]
    assert outsider.call("evaluations", datasets=dataset["id"]).status_code == 400
    admin.finished(admin.call(f"{paths[0]}/check", options={"exclude": [f"{NAME}__1*"]}).json()["job"])
    for path in paths:
        share(admin, path, "elsewhere")
    scored = succeeded(outsider, outsider.call("evaluations", datasets=dataset["id"], models=[model["id"]]))
    export = succeeded(outsider, outsider.call(f"{paths[0]}/exports", format="cvat-masks"))
    [alias] = outsider.read(paths[1])["card"]["trained_cases"]
    assert (scored["result"]["frames"], scored["result"]["models"][1]["seen_cases"]) == (9, [alias])

    lists = ["datasets", "models", "jobs", f"{paths[0]}/frames", f"evaluations/{scored['id']}/frames"]
    zips = [export["files"]["cvat-masks.zip"], scored["files"]["album.zip"], outsider.read(paths[1])["bundle"]]
    pages = [*paths, "datasets", "models", f"models/comparisons/{scored['id']}"]
    told = [*map(outsider.read, lists), *(unzipped(outsider, url) for url in zips), *(page(outsider, p) for p in pages)]
    assert NAME not in str(told) and "frames.zip" not in str(told)
    assert all(NAME in page(admin, path) for path in paths)
    assert outsider.get(f"/api/v1/{paths[0]}/archive/").status_code == 404


def test_another_team_changes_nothing_and_loses_the_set_when_the_sharing_ends(admin, outsider, dataset):
    path = f"datasets/{dataset['id']}"
    share(admin, path, "elsewhere")
    url = f"/api/v1/{path}/"
    answers = [outsider.delete(url), outsider.patch(url, {"name": "x"}), outsider.call(f"{path}/check")]
    assert {answer.status_code for answer in [*answers, share(outsider, path)]} == {404}
    assert outsider.get("/api/v1/datasets/", {"own": "false"}).json()["results"][0]["shared_by"] == "theatre"

    job = outsider.call("evaluations", datasets=dataset["id"]).json()
    share(admin, path)
    assert "no longer shared" in outsider.finished(job)["error"]


def test_a_promoted_shared_model_is_a_copy_that_outlasts_the_sharing(admin, outsider, model):
    share(admin, f"models/{model['id']}", "elsewhere")
    copy = outsider.call(f"models/{model['id']}/promote").json()
    assert (copy["origin"], copy["version"], copy["promoted"]) == ("copied", 2, True)
    assert outsider.call(f"models/{model['id']}/copy").json() == copy
    assert not admin.read(f"models/{model['id']}")["promoted"]
    assert share(outsider, f"models/{copy['id']}", "theatre").status_code == 409
    share(admin, f"models/{model['id']}")
    assert unzipped(outsider, copy["bundle"])[ONNX_MODEL] == unzipped(admin, model["bundle"])[ONNX_MODEL]


def test_only_an_admin_adds_a_frame_to_a_shared_set(admin, member, outsider, clip):
    [case], dataset = corrected_cases(admin, clip, 1)
    share(admin, f"datasets/{dataset}", "elsewhere")
    [frame] = suggest_frames(member, case, time_s=0.5)
    assert save_correction(member, frame, dataset=dataset).status_code == 403
    assert save_correction(member, frame).json()["correction"]["dataset"] != dataset

    [preview] = outsider.read(f"datasets/{dataset}/frames")["results"]
    assert outsider.get(url := preview["files"]["picture.jpg"]).status_code == 200
    assert outsider.get(url.replace(preview["key"], frame["id"])).status_code == 404
    assert "Patient" in page(admin, f"datasets/{dataset}")
    assert "Patient" not in page(outsider, f"datasets/{dataset}")


def test_a_generator_is_uploaded_once_and_shared_under_aliases(admin, outsider, tmp_path):
    facts = {"network": {}, "frame_size": (64, 64), "recipe": {}, "renders": 1, "real_frames": 1}
    card = GeneratorCard(
        kind="generator", name="g", trained_cases=[NAME], masks_from={"name": "m", "sha256": ""}, **facts
    )
    no_tensors = (2).to_bytes(8, "little") + b"{}"
    for name, weights in (("good", no_tensors), ("bad", b"noise")):
        (tmp_path / name).write_bytes(GeneratorBundle("", card, weights).to_zip_bytes())
    assert admin.upload("generators", "bundle", tmp_path / "bad").json()["detail"] == "bad: its weights are damaged"
    first, again = (admin.upload("generators", "bundle", tmp_path / "good").json() for _ in range(2))
    assert first == again

    share(admin, path := f"generators/{first['id']}", "elsewhere")
    theirs = outsider.read(path)
    assert json.loads(unzipped(outsider, theirs["bundle"])[CARD]) == theirs["card"]
    assert NAME not in str(theirs) + page(outsider, f"models/{path}")


def test_shared_renders_name_their_tissue_by_the_aliases_of_its_cases(admin, outsider, dataset, tmp_path):
    renders = succeeded(admin, admin.call("renders", datasets=[dataset["id"]], settings=SMALL))["result"]["dataset"]
    team, seen = outsider.user.team_id, []
    for pk in (renders, dataset["id"]):
        share(admin, f"datasets/{pk}", "elsewhere")
        with open_snapshot(snapshot(Dataset.objects.get(pk=pk), team), team, tmp_path) as samples:
            seen.append(samples)
    shown = set(seen[0][0].background_cases)
    assert shown and shown < {sample.case for sample in seen[1]} and NAME not in shown
