import json
from datetime import timedelta

import onnx
import pytest
from django.db import transaction

from ml.segment.bundle import CARD, ONNX_MODEL, WEIGHTS, open_bundle
from ml.segment.card import Lineage
from tests.ml.segment.toy_model import toy_model
from tests.webapp.material import labelled_zip
from tests.webapp.tus_client import uploaded
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.registry import services
from webapp.registry.models import ModelVersion


@pytest.fixture
def add(admin, tmp_path):
    def add(name, classes=("instrument", "blood"), onnx_model=None, **card):
        bundle = toy_model(tmp_path / name, classes)
        (bundle.path / CARD).write_text(bundle.card.model_copy(update=card).model_dump_json())
        if onnx_model:
            (bundle.path / ONNX_MODEL).write_bytes(onnx_model)
        bundle.write_zip(tmp_path / f"{name}.zip")
        return admin.upload("models", "bundle", tmp_path / f"{name}.zip").json()

    return add


def in_use(client):
    [name] = [model["name"] for model in client.read("models")["results"] if model["promoted"]]
    return name


def model_of(client, case):
    return json.loads(client.get(client.finished(case["job"])["files"]["report.json"]).getvalue())["model"]


def test_a_bundle_comes_back_as_it_went_in_with_its_lineage(admin, add, tmp_path):
    [default] = admin.read("models")["results"]
    model = add("child", parent=Lineage(name="shipped", sha256=default["sha256"]))
    assert (model["version"], model["parent"], model["origin"]) == (2, default["id"], "uploaded")
    (tmp_path / "back.zip").write_bytes(admin.get(model["bundle"]).getvalue())
    assert open_bundle(tmp_path / "back.zip").sha256 == model["sha256"] == open_bundle(tmp_path / "child").sha256
    assert admin.upload("models", "bundle", tmp_path / "back.zip").json() == model


def test_a_version_cannot_be_changed(admin, add):
    url = f"/api/v1/models/{add('fixed')['id']}/"
    assert {method(url).status_code for method in (admin.put, admin.patch)} == {405}


def deletion_error(admin, model):
    answer = admin.delete(f"/api/v1/models/{model['id']}/")
    return answer.status_code != 204 and answer.json()["detail"]


def zips(settings):
    return {file.path.stem for file in storage.walk(settings.FILES_DIR / "models")}


def test_deleting_a_model_removes_its_file_keeps_its_children_and_retires_its_number(admin, add, settings):
    parent = add("parent")
    child, last = add("child", parent=Lineage(name="parent", sha256=parent["sha256"])), add("last")
    for model in (parent, child):
        admin.call(f"models/{model['id']}/promote")
    assert not deletion_error(admin, parent) and not deletion_error(admin, last)
    kept = admin.read("models")["results"]
    assert [(model["version"], model["parent"]) for model in kept] == [(3, None), (1, None)]
    assert zips(settings) == {model["sha256"] for model in kept} and kept[0]["card"]["parent"]["name"] == "parent"
    assert add("next")["version"] == 5 and admin.call("models/rollback").json()["name"] == "shipped"


def test_a_model_stays_while_anything_needs_it(admin, add, clip, dataset):
    tools, blood = add("tools", ["instrument"]), add("blood", ["blood"])
    assert "comes with Trocar" in deletion_error(admin, admin.read("models")["results"][-1])
    for model in (tools, blood):
        admin.call(f"models/{model['id']}/promote")
    assert "New analyses use tools" in deletion_error(admin, tools)  # for the class that the promoted one lacks
    case = admin.case(clip, quick="true")
    comparison = admin.call("evaluations", datasets=dataset["id"], baseline=tools["id"]).json()
    admin.call("models/rollback"), admin.call("models/rollback")
    assert "1 case and 1 comparison" in deletion_error(admin, tools)
    admin.delete(f"/api/v1/cases/{case['id']}/"), admin.delete(f"/api/v1/jobs/{comparison['id']}/")

    render = admin.call("renders", datasets=dataset["id"], model=tools["id"], bench=True).json()
    assert "Wait for it" in deletion_error(admin, tools)
    admin.call(f"jobs/{render['id']}/cancel")
    assert not deletion_error(admin, tools)
    assert "has been deleted" in admin.finished(admin.call(f"jobs/{render['id']}/resume").json())["error"]


def test_a_team_can_be_deleted_once_its_own_model_is(admin, outsider, clip, tmp_path, settings):
    toy_model(tmp_path / "theirs").write_zip(tmp_path / "theirs.zip")
    model, team = outsider.upload("models", "bundle", tmp_path / "theirs.zip").json(), outsider.user.team_id
    uploaded(outsider, clip)
    assert "1 model version" in admin.delete(f"/api/v1/teams/{team}/").json()["detail"]
    assert len(zips(settings)) == 2 and not deletion_error(outsider, model)
    assert admin.delete(f"/api/v1/teams/{team}/").status_code == 204 and not list(storage.walk(settings.FILES_DIR))


def test_a_zip_whose_row_was_never_saved_is_swept(admin, add, tmp_path, settings, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(storage, "_clear_marker", lambda *_: None)
        add("saved")
        with transaction.atomic():
            lost = services.register(admin.user.team, toy_model(tmp_path / "lost"), services.Origin.TRAINED)
            transaction.set_rollback(True)
    storage.sweep()
    assert lost.sha256 in zips(settings)
    storage.sweep(max_age=timedelta(seconds=-5))
    assert (
        zips(settings) == {model["sha256"] for model in admin.read("models")["results"]}
        and not storage.list_pending_paths()
    )


def test_a_bundle_that_would_not_run_is_refused(admin, add, clip, tmp_path):
    one_class = toy_model(tmp_path / "one", ["blood"]).read(ONNX_MODEL)
    assert add("short", onnx_model=one_class)["detail"].startswith("short.zip: ")
    shrinking = onnx.load_from_string(one_class)
    shrinking.graph.node[2].attribute.append(onnx.helper.make_attribute("strides", [2, 2]))
    assert "does not give the masks" in add("small", ["blood"], shrinking.SerializeToString())["detail"]
    assert add("noise", onnx_model=b"noise")["detail"].startswith("noise.zip: model.onnx is not a graph")
    assert admin.upload("models", "bundle", clip).json()["detail"].startswith("Jane Doe.mp4: not a model bundle")
    assert admin.read("models")["count"] == 1


@pytest.mark.parametrize("in_a_node", [False, True])
def test_a_graph_cannot_take_its_tensors_from_a_file_of_the_server(add, tmp_path, monkeypatch, in_a_node):
    model = onnx.load_from_string(toy_model(tmp_path / "sound").read(ONNX_MODEL))
    weights = model.graph.initializer[0]
    (tmp_path / "other-team").write_bytes(weights.raw_data)
    monkeypatch.chdir(tmp_path)
    onnx.external_data_helper.set_external_data(weights, "other-team")
    weights.ClearField("raw_data")
    if in_a_node:
        model.graph.node.insert(0, onnx.helper.make_node("Constant", [], [weights.name], value=weights))
        del model.graph.initializer[0]
    assert "in another file" in add("reader", onnx_model=model.SerializeToString())["detail"]


def test_weights_that_differ_from_the_onnx_model_are_refused(admin, tmp_path):
    bundle = toy_model(tmp_path / "mixed")
    card = bundle.card.model_copy(update={"network": open_bundle().card.network})
    (bundle.path / CARD).write_text(card.model_dump_json())
    (bundle.path / WEIGHTS).write_bytes(open_bundle().read(WEIGHTS))
    bundle.write_zip(tmp_path / "Żółć.zip")
    detail = admin.upload("models", "bundle", tmp_path / "Żółć.zip").json()["detail"]
    assert detail.startswith("Żółć.zip: weights.safetensors and model.onnx give different masks")


def test_a_graph_with_a_loop_is_never_run(add):
    graph = onnx.helper.make_graph([onnx.helper.make_node("Loop", [], ["masks"])], "endless", [], [])
    assert "has a loop" in add("endless", onnx_model=onnx.helper.make_model(graph).SerializeToString())["detail"]


def test_promotions_roll_back_one_by_one_and_for_one_team(admin, outsider, add):
    first, second = add("first"), add("second")
    for model in (first, second, second):
        assert admin.call(f"models/{model['id']}/promote").json()["promoted"]
    assert (in_use(admin), in_use(outsider)) == ("second", "shipped")
    assert [admin.call("models/rollback").json().get("name") for _ in range(3)] == ["first", "shipped", None]


def test_a_switch_is_refused_if_the_models_are_not_the_expected_ones(admin, add):
    first, second, third = (add(name)["id"] for name in ("first", "second", "third"))
    for model in (first, second, third):
        admin.call(f"models/{model}/promote")
    refusals = [
        admin.call("models/rollback", replaces=second, to=first),
        admin.call("models/rollback", replaces=third, to=first),
        admin.call(f"models/{first}/promote", replaces=second),
    ]
    assert [answer.status_code for answer in refusals] == [409] * 3 and in_use(admin) == "third"
    assert admin.call("models/rollback", replaces=third, to=second).json()["name"] == "second"
    assert [admin.call(f"models/{first}/promote", replaces=second).status_code for _ in range(2)] == [200, 200]


def test_an_analysis_uses_its_pin_or_what_was_promoted_when_it_was_queued(admin, add, clip):
    model = add("new")
    before = admin.case(clip, quick="true")
    pins = [admin.case(clip, model=model[key], quick="true") for key in ("id", "version", "sha256")]
    admin.call(f"models/{model['id']}/promote")
    after, pinned_back = admin.case(clip, quick="true"), admin.case(clip, model="default", quick="true")
    assert [model_of(admin, case)["name"] for case in (before, after, pinned_back)] == ["shipped", "new", "shipped"]
    assert {model_of(admin, case)["sha256"] for case in pins} == {model["sha256"]}


def test_a_model_of_one_class_is_paired(admin, add, clip):
    tools, blood = add("tools", ["instrument"]), add("blood", ["blood"])
    for model in (tools, blood):
        admin.call(f"models/{model['id']}/promote")
    assert model_of(admin, admin.case(clip, quick="true"))["name"] == "blood + tools"
    assert model_of(admin, admin.case(clip, quick="true", model=blood["id"]))["name"] == "blood + shipped"


def test_a_pin_on_the_shipped_model_outlasts_an_upgrade(admin, clip, tmp_path, monkeypatch):
    assert in_use(admin) == "shipped"
    newer = toy_model(tmp_path / "newer")
    monkeypatch.setattr(services, "_default_bundle", lambda: newer)
    assert in_use(admin) == "newer"
    assert model_of(admin, admin.case(clip, model=1, quick="true"))["name"] == "shipped"


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("finetune", "or one of "),
        ("name = ", "not valid TOML"),
        ('name = "x"\n[training]\nsteps = 0', "training.steps"),
        ('name = "x"\nfine_tune = true\nclasses = ["blood"]\n[training]\nsteps = 1', "other classes"),
    ],
)
def test_a_bad_recipe_is_never_queued(admin, dataset, recipe, cause):
    assert cause in admin.call("trainings", datasets=[dataset["id"]], recipe=recipe).json()["detail"]
    assert not admin.read("trainings")["results"]


def test_a_set_that_is_split_by_frame_is_trained_on_only_once_it_is_resplit(admin, tmp_path):
    dataset = admin.upload("datasets", "archive", labelled_zip(tmp_path / "a.zip", folders=("train/", "val/"))).json()
    admin.finished(dataset["job"])
    assert "Ignore its own splits" in admin.call("trainings", datasets=dataset["id"]).json()["detail"]
    admin.finished(admin.call(f"datasets/{dataset['id']}/check", options={"resplit": True}).json()["job"])
    assert admin.call("trainings", datasets=dataset["id"]).status_code == 201


def test_every_shipped_recipe_is_listed(member):
    assert {"default", "fine-tune"} <= {recipe["name"] for recipe in member.read("recipes")}


def test_a_fine_tune_starts_from_the_promoted_model_and_mixes_in_what_that_learned_from(admin, dataset, add, tmp_path):
    model = add("ours")
    ModelVersion.objects.get(pk=model["id"]).datasets.add(dataset["id"])
    admin.call(f"models/{model['id']}/promote")
    newer = admin.upload("datasets", "archive", labelled_zip(tmp_path / "newer.zip")).json()
    admin.finished(newer["job"])
    params = admin.call("trainings", datasets=[newer["id"]]).json()["params"]
    assert (params["start"], [used["id"] for used in params["earlier"]]) == (model["id"], [dataset["id"]])


def test_curves_can_be_fetched_while_training_but_not_its_checkpoint(admin, dataset):
    job = Job.objects.get(pk=admin.call("trainings", datasets=[dataset["id"]]).json()["id"])
    Job.objects.update(attempt=1)
    for name in ("curves.csv", "checkpoint.safetensors"):
        storage.write(job.work_folder / name, b"step,loss")
    [(name, url)] = admin.read(f"jobs/{job.pk}")["files"].items()
    assert (name, admin.get(url).getvalue()) == ("curves.csv", b"step,loss")
