"""The client and `trocar remote` against the real API, served by this process. Waiting runs the queued jobs."""

import csv
import json
from contextlib import ExitStack
from types import SimpleNamespace
from typing import get_type_hints

import pytest
import requests
from click.testing import CliRunner
from requests import Session

from tests.ml.segment.toy_model import toy_model
from tests.webapp.fixtures import *  # noqa: F403
from tests.webapp.fixtures import work
from tests.webapp.material import labelled_zip, recording
from trocar import Client, ClientError
from trocar.cli import main
from trocar.client import connection, jobs, types, upload
from webapp.cases.models import Case, Part
from webapp.core.storage import read
from webapp.jobs.models import Job


@pytest.fixture
def client(live_server, admin, monkeypatch):
    monkeypatch.setenv("TROCAR_URL", live_server.url)
    monkeypatch.setenv("TROCAR_TOKEN", admin._credentials["HTTP_AUTHORIZATION"].split()[1])
    monkeypatch.setattr(jobs, "time", SimpleNamespace(sleep=lambda _: work()))
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=lambda _: None))
    with ExitStack() as sessions:  # each holds a thread of the server
        monkeypatch.setattr(requests, "Session", lambda: sessions.enter_context(Session()))
        yield Client()


@pytest.fixture
def network(monkeypatch):
    """Record each request. A test can set `after` to lose a response or interrupt the client."""
    send = Session.send
    network = SimpleNamespace(sent=[], after=lambda request: None)

    def recording_send(session, request, **options):
        answer = send(session, request, **options)
        network.sent.append(request)
        network.after(request)
        return answer

    monkeypatch.setattr(Session, "send", recording_send)
    return network


def remote(*arguments, status=0):
    result = CliRunner().invoke(main, ["remote", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def has_type(row, kind):
    return set(get_type_hints(kind)) <= set(row)


def test_an_upload_resumes_in_another_run_and_after_lost_responses(client, clip, network, monkeypatch):
    monkeypatch.setattr(upload, "CHUNK_BYTES", chunk := clip.stat().st_size // 4 + 1)

    def stop(request):
        if request.method == "PATCH":
            raise KeyboardInterrupt

    def lose(request):
        if (step := request.headers.get("Upload-Offset", request.path_url)) in to_lose:
            to_lose.remove(step)
            raise requests.ConnectionError

    network.after, to_lose = stop, {str(2 * chunk), "/api/v1/cases/"}
    with pytest.raises(KeyboardInterrupt):
        client.cases.upload(clip)
    network.after = lose
    job = Client().cases.upload(clip)
    offsets = [int(request.headers["Upload-Offset"]) // chunk for request in network.sent if request.method == "PATCH"]
    assert offsets == [0, 1, 2, 2, 3] and not to_lose
    assert read(Part.objects.get().path) == clip.read_bytes() and job["id"] == str(Job.objects.get().pk)


def test_a_bad_video_blocks_no_other_and_an_unknown_model_is_reported_first(client, tmp_path, network):
    (videos := tmp_path / "videos").mkdir()
    (videos / "a.mp4").write_text("not a video")
    recording(videos / "b.mp4")
    assert "7: the team has no model" in remote("upload", videos, "--model", "7", status=1)
    assert {request.method for request in network.sent} == {"GET"}
    message = remote("upload", videos, status=1)
    assert f"{videos / 'a.mp4'}: " in message and "has the other 1" in message and Case.objects.get().name == "b"


def test_the_commands_from_a_folder_to_its_results(client, tmp_path, network):
    (videos := tmp_path / "videos").mkdir()
    recording(videos / "1.mp4"), recording(videos / "2.mp4", seconds=2)
    out, table = tmp_path / "out", tmp_path / "cases.csv"
    command = ["upload", videos, "--parts", "--tag", "study", "--out", out, "--file", "frames.csv", "--csv", table]
    [job] = remote(*command).split()
    [row] = csv.DictReader(table.open(encoding="utf-8-sig"))
    assert (row["file"], float(row["case_duration_s"])) == (str(videos / "1.mp4"), pytest.approx(3))
    assert len(next(out.glob("*/frames.csv")).open().readlines()) == 31

    network.sent.clear()
    assert remote(*command).split() == [job] and Job.objects.count() == 1
    assert not [request.url for request in network.sent if "/uploads/" in request.url or "/files/" in request.url]

    remote("wait", job)
    remote("fetch", job, "--out", tmp_path / "all")
    assert (tmp_path / "all" / "masks" / "about.json").exists()
    assert "has no absent.csv" in remote("fetch", job, "--out", out, "--file", "absent.csv", status=1)
    remote("export", "tag=other", "--csv", table)
    assert len(table.read_text().splitlines()) == 1
    [case] = map(json.loads, remote("list", "cases", "tag=study").splitlines())
    assert json.loads(remote("call", "patch", f"cases/{case['id']}/", '{"name": "One"}'))["name"] == "One"
    remote("call", "GET", f"cases/{case['id']}/exports/summary.pdf", "--out", tmp_path / "summary.pdf")
    assert (tmp_path / "summary.pdf").read_bytes().startswith(b"%PDF")


def test_another_model_s_results_replace_those_in_a_folder(client, clip, tmp_path):
    toy_model(tmp_path / "second").write_zip(tmp_path / "second.zip")
    remote("add", "model", tmp_path / "second.zip")
    for version, name in ((1, "shipped"), (2, "second")):
        job = client.jobs.wait(client.cases.upload(clip, model=version, quick=True))
        [report] = client.jobs.fetch(job, tmp_path / "out", "report.json")
        assert json.loads(report.read_text())["model"]["name"] == name
    assert Case.objects.count() == 1


def test_a_review(client, tmp_path):
    job = client.jobs.wait(client.cases.upload(recording(tmp_path / "bleed.mp4", seconds=5, bleeds_from=1)))
    case = client.cases.get(job["case"])
    review = client.reviews.add(job, "rejected", episode=1)
    comment = client.reviews.comment(case, "Only bile.", episode=1)
    [episode] = client.cases.episodes(case, verdict="rejected")
    changed = client.reviews.change(episode["review"], "confirmed", start_s=1.5, end_s=3)
    with pytest.raises(ClientError) as stale:
        client.reviews.delete(review)
    assert stale.value.status == 409 and [each["start_s"] for each in client.reviews.all(case=case["id"])] == [1.5]
    client.reviews.delete(changed)
    assert client.jobs.fetch(client.jobs.wait(client.cases.clip(case, 1, 2)), tmp_path) == [tmp_path / "clip.mp4"]
    client.cases.summary(case, tmp_path / "summary.pdf")
    rows = job, next(client.jobs.log(job)), case, case["parts"][0], review, comment, episode
    kinds = types.Job, types.LogLine, types.Case, types.Part, types.Review, types.Comment, types.Episode
    assert all(map(has_type, rows, kinds))
    client.cases.delete(case)
    assert not list(client.cases.all())


def test_datasets_and_models(client, tmp_path):
    dataset = client.datasets.get(remote("add", "dataset", labelled_zip(tmp_path / "frames.zip")).strip())
    assert dataset["is_ready"] and "coco.zip" in client.jobs.wait(client.datasets.export(dataset, "coco"))["files"]
    toy_model(tmp_path / "ours").write_zip(tmp_path / "ours.zip")
    model = client.models.upload(tmp_path / "ours.zip")
    assert has_type(dataset, types.Dataset) and has_type(model, types.Model)
    assert [client.models.get(name)["version"] for name in (2, model["sha256"][:12], model, "default")] == [2, 2, 2, 1]
    assert [each["version"] for each in client.models.all(page_size=1)] == [2, 1]
    assert len(client.jobs.wait(client.models.evaluate(dataset, models=[2]))["result"]["models"]) == 2
    assert client.models.promote(2)["promoted"] and client.models.roll_back()["version"] == 1
    client.models.download(2, tmp_path / "back.zip")
    assert (tmp_path / "back.zip").read_bytes() == (tmp_path / "ours.zip").read_bytes()

    training = client.jobs.cancel(client.models.train(dataset, name="next"))
    assert "1 of 1 jobs did not succeed" in remote("wait", training["id"], status=1)
    assert client.jobs.resume(training)["state"] == "queued"


def test_no_filter_is_dropped(client, member, tmp_path):
    table = tmp_path / "cases.csv"
    assert "tga: There is no such parameter" in remote("export", "tga=a", "--csv", table, status=1)
    assert "role: Give this parameter only once" in remote("list", "users", "role=admin", "role=member", status=1)
    assert json.loads(remote("list", "users?role=member"))["username"] == "max"
    with pytest.raises(ClientError, match="tag would not be applied"):
        client.cases.export(table, [], tag="a")
    assert not table.exists()


def test_an_area_is_hidden_and_restored_and_the_results_are_fetched_again(client, clip, tmp_path):
    analysis = client.jobs.wait(client.cases.upload(clip, quick=True))
    case, box = analysis["case"], {"left": 0, "top": 0, "width": 80, "height": 40}

    def fetched():
        [report] = client.jobs.fetch(analysis, tmp_path, "report.json")
        return json.loads(report.read_text())["redactions"]

    assert fetched() == client.cases.check_text(case) == []
    client.jobs.wait_all(client.cases.redact(case, hide=[{"box": box}]))
    listed = client.cases.redactions(case)
    assert has_type(listed, types.Redactions)
    assert fetched() == listed["redactions"] == [{"kind": "manual", "start_s": 0, "end_s": 1, "box": box}]
    client.jobs.wait_all(client.cases.redact(case, restore=listed["redactions"]))
    assert fetched() == []
