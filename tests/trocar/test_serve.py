"""The site as it is really run: granian, Celery on the embedded broker, and a process for each job."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from safetensors import safe_open
from safetensors.numpy import load, save_file

from ml.segment.bundle import open_bundle
from tests.ml.segment.toy_model import toy_model
from tests.trocar.served import TIMEOUT_S, Served, all_exited, until
from tests.webapp.material import labelled_zip, recording, tissue

FEW_STEPS = """
name = "ours"
fine_tune = true
[training]
steps = 2
batch = 2
crop = [64, 64]
checks = 1
"""
MANY_CHECKS = """
name = "tiny"
classes = ["instrument"]
network = { kind = "unet", width = 4 }
input = { width = 64, height = 64 }
training = { steps = 60, batch = 2, checks = 20 }
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Served(tmp_path_factory.mktemp("served"))
    site.add_admin()
    with site:
        yield site
    assert site.process.returncode == 0 and "Traceback" not in site.log.read_text()


def test_from_a_zip_to_a_promoted_model_and_back(site, tmp_path):
    def model_of_an_analysis():
        case = site.upload("cases", "video", recording(tmp_path / "case.mp4"), quick=True)
        return site.file(case["job"], "report.json").json()["model"]

    dataset = site.upload("datasets", "archive", labelled_zip(tmp_path / "frames.zip"))
    site.succeeded(dataset["job"])
    training = site.succeeded(site.post("trainings", json={"datasets": [dataset["id"]], "recipe": FEW_STEPS}))
    assert site.file(training, "curves.csv").text.startswith("step,") and "samples.jpg" in training["files"]
    model = site.get(f"models/{training['result']['model']}")
    assert site.get(f"models/{model['parent']}")["sha256"] == open_bundle().sha256
    assert (model["name"], model["datasets"], model["promoted"]) == ("ours", [dataset["id"]], False)

    scores = site.succeeded(site.post("evaluations", json={"datasets": [dataset["id"]], "models": [model["id"]]}))
    assert [scored["sha256"] for scored in scores["result"]["models"]] == [open_bundle().sha256, model["sha256"]]
    assert scores["result"]["comparisons"][0]["class_name"] == "instrument"

    site.post(f"models/{model['id']}/promote")
    assert model_of_an_analysis().items() >= {"name": "ours", "sha256": model["sha256"]}.items()
    site.post("models/rollback")
    assert model_of_an_analysis()["sha256"] == open_bundle().sha256


def test_a_training_holds_up_no_case_and_once_cancelled_resumes_from_its_checkpoint(site, tmp_path):
    dataset = site.upload("datasets", "archive", labelled_zip(tmp_path / "frames.zip"))
    site.succeeded(dataset["job"])
    job = site.post("trainings", json={"datasets": [dataset["id"]], "recipe": MANY_CHECKS})
    url, checkpoint = f"jobs/{job['id']}", site.data / "files" / "jobs" / job["id"] / "work" / "checkpoint.safetensors"
    until(lambda: checkpoint.exists() and checkpoint.with_name("curves.csv").exists())
    process = site.freeze(job)
    site.succeeded(site.upload("cases", "video", recording(tmp_path / "meanwhile.mp4"), quick=True)["job"])
    site.post(f"{url}/cancel")
    until(lambda: site.get(url)["state"] == "cancelled")
    assert all_exited([process]) and site.http.get(site.get(url)["files"]["curves.csv"]).ok
    assert job["id"] not in [model["job"] for model in site.get("models")["results"]]

    # A run that began again would give the same figures, so one of those that it has saved is marked.
    with safe_open(checkpoint, "np") as saved:
        notes = json.loads(saved.metadata()["notes"])
    notes["rows"][0]["loss"] = 123
    save_file(load(checkpoint.read_bytes()), checkpoint, {"notes": json.dumps(notes)})

    site.post(f"{url}/resume")
    rows = list(csv.DictReader(site.file(job, "curves.csv").text.splitlines()))
    assert [int(row["step"]) for row in rows] == list(range(3, 61, 3)) and float(rows[0]["loss"]) == 123
    job = site.succeeded(job)
    assert job["attempt"] == 2 and site.get(f"models/{job['result']['model']}")["name"] == "tiny"


def test_the_examples_in_the_docs_run(site, tmp_path):
    recording(tmp_path / "operation.mp4")
    default = site.get("models")["results"][-1]
    (tmp_path / "model.zip").write_bytes(site.http.get(default["bundle"]).content)
    cv2.imwrite(tmp_path / "frame.png", tissue(0))
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    analysis, plain_onnx = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(plain_onnx.strip().splitlines()) <= 10

    environment = os.environ | {"TROCAR_TOKEN": site.token, "NO_PROXY": "127.0.0.1"}
    for script in (analysis.replace("http://127.0.0.1:8000", site.url), plain_onnx):
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    assert cv2.imread(tmp_path / "instrument.png").shape == tissue(0).shape


def test_a_taken_port_or_data_folder_is_explained(site, tmp_path):
    other = Served(tmp_path)
    assert "Address already in use" in other.run("serve", "--port", site.port, timeout=TIMEOUT_S).stderr
    assert "is using this data folder" in site.run("serve", "--port", other.port, timeout=TIMEOUT_S).stderr


def test_a_killed_site_leaves_no_process_and_its_job_is_taken_up_again(tmp_path):
    site = Served(tmp_path)
    site.add_admin()
    toy_model(tmp_path / "toy").write_zip(tmp_path / "toy.zip")
    with site:
        model = site.upload("models", "bundle", tmp_path / "toy.zip")
        case = site.upload("cases", "video", recording(tmp_path / "case.mp4", seconds=6), model=model["id"])
        site.freeze(case["job"])
        site.stop(signal.SIGKILL)
    with site:
        assert len(site.file(case["job"], "frames.csv").text.splitlines()) == 1 + 60
        assert site.succeeded(case["job"])["attempt"] == 2


def test_neither_the_site_nor_the_worker_nor_an_analysis_imports_torch():
    modules = "webapp.wsgi, webapp.urls, workers.tasks, workers.attempt, workers.kinds.analysis"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)
