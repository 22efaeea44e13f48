"""The meshes and cases that a finished run records."""

import json
from importlib import import_module

import trimesh
from django.apps import apps

from tests.webapp.correcting import corrected_cases
from tests.webapp.test_lineage import RECIPE
from tests.webapp.test_synthetic import SMALL, succeeded
from webapp.registry.models import ModelVersion


def test_a_run_uses_the_mesh_of_a_finished_or_a_cancelled_run(admin, outsider, tmp_path):
    trimesh.creation.capsule(60, 3, (8, 8)).export(mesh := tmp_path / "probe.STL")
    first = succeeded(admin, admin.upload("renders", "meshes", mesh, settings=json.dumps(SMALL)))
    cancelled = admin.call("renders", meshes_from=first["id"], settings=SMALL).json()
    admin.call(f"jobs/{cancelled['id']}/cancel")
    last = succeeded(admin, admin.call("renders", meshes_from=cancelled["id"], settings=SMALL))
    assert last["params"] == first["params"]
    assert {admin.get(job["files"]["mesh-1.stl"]).getvalue() for job in (first, last)} == {mesh.read_bytes()}
    assert outsider.call("renders", meshes_from=first["id"]).status_code == 400


def test_a_model_did_not_learn_from_a_case_that_was_kept_for_testing(admin, clip):
    (tested, *others), dataset = corrected_cases(admin, clip, 3)
    admin.patch(f"/api/v1/datasets/{dataset}/", {"test_cases": [tested["id"]]}, format="json")
    renders = succeeded(admin, admin.call("renders", datasets=dataset, settings=SMALL))["result"]["dataset"]
    job = succeeded(admin, admin.call("trainings", datasets=[dataset, renders], recipe=RECIPE))
    model = ModelVersion.objects.get(pk=job["result"]["model"])
    assert {str(case.pk) for case in model.cases.all()} == {case["id"] for case in others}

    model.cases.add(tested["id"])  # as 0.1.0 stored it
    import_module("webapp.registry.migrations.0004_unlink_test_cases").unlink_test_cases(apps, None)
    counts = []
    for case in (tested, *others):
        admin.delete(f"/api/v1/cases/{case['id']}/")
        counts.append(admin.read(f"models/{model.pk}")["deleted_cases"])
    assert counts == [0, 1, 2]
