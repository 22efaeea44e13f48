"""Hiding and restoring by hand, and the check of cases that an earlier release analysed."""

import io
import json
from types import SimpleNamespace

import av
import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from ml.redaction.hide import FILL_RGB
from tests.webapp.correcting import fetch_image, save_correction, suggest_frames
from tests.webapp.fixtures import work
from tests.webapp.material import HEIGHT, WIDTH, recording
from tests.webapp.test_synthetic import SMALL, succeeded
from webapp.audit.models import Entry
from webapp.core import storage
from webapp.jobs.models import Job, Kind
from webapp.reviews import stored
from workers import attempt, lifecycle

BOX = {"left": 20, "top": 90, "width": 100, "height": 60}
INSIDE_BOX = np.s_[95:145, 25:115]


@pytest.fixture
def case(member, tmp_path):
    made = member.case(recording(tmp_path / "case.mp4", 2))
    assert member.finished(made["job"])["error"] is None
    return member.read(f"cases/{made['id']}")


def edit(client, case, **changes):
    answer = client.call(f"cases/{case['id']}/redactions", **changes)
    assert answer.status_code == 202, answer.content
    return answer.json()["jobs"]


def listed(client, case):
    return client.read(f"cases/{case['id']}/redactions")


def frames_of(client, job, name="overlay.mp4"):
    content = client.get(client.read(f"jobs/{job['id']}")["files"][name]).getvalue()
    with av.open(io.BytesIO(content)) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def is_filled(rgb):
    rgb = np.asarray(Image.fromarray(rgb).resize((WIDTH, HEIGHT)), int)
    return bool(np.abs(rgb[INSIDE_BOX] - FILL_RGB).mean() < 5)


def videos(client, case, kind):
    return client.get("/api/v1/jobs/", {"case": case["id"], "kind": kind}).json()["results"]


def test_a_box_is_withheld_at_once_and_then_hidden_in_every_output(member, case):
    url, analysis = f"/api/v1/cases/{case['id']}", case["job"]
    quick = member.finished(member.call(f"cases/{case['id']}/analyses", quick=True).json())
    member.call(f"cases/{case['id']}/analyses")  # the full analysis is the case's own again
    earlier = [
        member.finished(member.call(f"cases/{case['id']}/{route}", **body).json())
        for route, body in (("clips", {"start_s": 0, "end_s": 1}), ("plain-copy", {}))
    ]
    member.call("reviews", analysis=analysis["id"], start_s=0.2, end_s=1)
    figures = [member.get(f"{url}/exports/{name}").getvalue() for name in ("episodes.csv", "frames.csv")]

    jobs = edit(member, case, hide=[{"box": BOX}])
    assert [job["params"]["analysis"] for job in jobs] == [analysis["id"], quick["id"]]
    for job in (analysis, quick):
        left = member.read(f"jobs/{job['id']}")
        assert left["pictures_withheld"] and {*left["files"]} == {
            name for name in job["files"] if name.endswith((".csv", ".json")) and "/" not in name
        }
        assert {member.get(job["files"][name]).status_code for name in job["files"].keys() - left["files"]} == {409}
    on_disk = {file.path.name for job in Job.objects.all() for file in storage.walk(job.folder)}
    assert not on_disk & {"overlay.mp4", "report.pdf", "clip.mp4", "plain.mp4"}
    assert {member.get(url).status_code for job in earlier for url in job["files"].values()} == {404}
    statuses = [member.get(f"{url}/{path}").status_code for path in ("thumbnail/", "key-frame/", "exports/summary.pdf")]
    assert statuses == [404, 204, 409]
    assert member.call(f"cases/{case['id']}/plain-copy").status_code == 409
    assert member.call(f"cases/{case['id']}/clips", start_s=0, end_s=1, overlay=False).status_code == 409

    assert [member.finished(job)["error"] for job in jobs] == [None, None]
    work()  # the clip's queue comes before theirs
    [clip], [copy] = videos(member, case, "clip"), videos(member, case, "plain_copy")
    for job, name in ((analysis, "overlay.mp4"), (clip, "clip.mp4"), (copy, "plain.mp4")):
        assert all(map(is_filled, frames_of(member, job, name))), name
    for job in (analysis, quick):
        now = member.read(f"jobs/{job['id']}")
        assert now["files"].keys() == job["files"].keys()
        assert is_filled(fetch_image(member, f"{url}/key-frame/?time_s=0&analysis={job['id']}"))
        assert (
            json.loads(member.get(now["files"]["report.json"]).getvalue())["redactions"]
            == listed(member, case)["redactions"]
        )
    assert is_filled(fetch_image(member, f"{url}/thumbnail/"))
    assert [member.get(f"{url}/exports/{name}").getvalue() for name in ("episodes.csv", "frames.csv")] == figures

    later = member.finished(member.call(f"cases/{case['id']}/analyses", force=True).json())
    assert all(map(is_filled, frames_of(member, later)))


def test_a_time_range_is_blurred_and_restored_and_the_log_says_by_whom(member, admin, case):
    def blurred():
        return [
            n
            for n, rgb in enumerate(frames_of(member, case["job"]))
            if np.diff(rgb[100:, :150].astype(int), axis=1).std() < 1.2
        ]

    member.finished(*edit(member, case, hide=[{"start_s": 0.5, "end_s": 1.0}]))
    assert blurred() == [5, 6, 7, 8, 9]
    redactions = listed(admin, case)["redactions"]
    admin.finished(*edit(admin, case, restore=redactions))
    assert blurred() == listed(admin, case)["redactions"] == []
    assert admin.call(f"cases/{case['id']}/redactions", restore=redactions).status_code == 409
    changes = Entry.objects.filter(case=case["id"], action="changed").order_by("id").values_list("user", "detail")
    assert list(changes) == [("max", "hid manual frames, 0.5 to 1 s"), ("ada", "restored manual frames, 0.5 to 1 s")]


def test_a_restored_view_stays_restored_in_a_later_analysis(member, tmp_path):
    made = member.case(recording(tmp_path / "room.mp4", colour=(60, 140, 60)))
    member.finished(made["job"])
    [outside] = listed(member, made)["redactions"]
    member.finished(*edit(member, made, restore=[outside]))
    later = member.finished(member.call(f"cases/{made['id']}/analyses", force=True).json())
    assert listed(member, made) == {"text_checked": True, "redactions": [], "restored": [outside]}
    for job in (made["job"], later):
        assert np.diff(frames_of(member, job)[5][100:, :150].astype(int), axis=1).std() > 1.2


def test_redactions_apply_to_correction_frames_and_their_copies(admin, case):
    first, second, third = (suggest_frames(admin, case, time_s=time_s)[0] for time_s in (0, 1, 1.8))
    [dataset] = {
        save_correction(admin, frame, rows=130).json()["correction"]["dataset"] for frame in (first, second, third)
    }
    export = succeeded(admin, admin.call(f"datasets/{dataset}/exports", format="coco"))
    renders = succeeded(admin, admin.call("renders", cases=[case["id"]], settings=SMALL))
    version = admin.read(f"frames/{first['id']}")["version"]

    edit(admin, case, hide=[{"box": BOX, "end_s": 0.5}, {"start_s": 0.9, "end_s": 1.2}])
    frame = admin.read(f"frames/{first['id']}")
    assert is_filled(fetch_image(admin, frame["files"]["frame.jpg"]))
    assert not is_filled(fetch_image(admin, third["files"]["frame.jpg"]))
    mask = fetch_image(admin, frame["files"]["blood.png"])
    assert not mask[INSIDE_BOX].any() and frame["correction"]["pixels"]["blood"] == np.count_nonzero(mask) > 0
    assert save_correction(admin, first, version=version).status_code == 409
    assert admin.get(f"/api/v1/frames/{second['id']}/").status_code == 404
    assert admin.read(f"datasets/{dataset}")["contents"]["frames"] == 2
    assert admin.get(export["files"]["coco.zip"]).status_code == 404
    assert admin.get(f"/api/v1/datasets/{renders['result']['dataset']}/").status_code == 404
    assert not admin.read(f"jobs/{renders['id']}")["files"]

    assert is_filled(fetch_image(admin, suggest_frames(admin, case, time_s=0.3)[0]["files"]["frame.jpg"]))
    admin.finished(*edit(admin, case, restore=listed(admin, case)["redactions"]))
    assert not is_filled(fetch_image(admin, first["files"]["frame.jpg"]))


def test_a_frame_is_redacted_though_a_later_analysis_found_another_field_of_view(member, case, monkeypatch):
    [frame] = suggest_frames(member, case, time_s=0)
    later = member.finished(member.call(f"cases/{case['id']}/analyses", quick=True).json())
    shifted, open_store = SimpleNamespace(geometry=SimpleNamespace(box=(100, 0, 188, 100))), stored.open_masks
    monkeypatch.setattr(
        stored, "open_masks", lambda job, *s: shifted if str(job.pk) == later["id"] else open_store(job, *s)
    )
    edit(member, case, hide=[{"box": BOX}])
    assert is_filled(fetch_image(member, frame["files"]["frame.jpg"]))


def test_checking_an_old_analysis_keeps_the_thumbnail_of_the_current_one(member, case):
    member.finished(member.call(f"cases/{case['id']}/analyses", quick=True).json())
    path = Job.objects.get(pk=case["job"]["id"]).files["report.json"]
    storage.write(path, json.dumps(json.loads(storage.read(path)) | {"redactions": None}).encode())
    assert member.call(f"cases/{case['id']}/redactions/check").json()["jobs"]
    assert member.get(case["thumbnail"]).status_code == 200


def test_a_missing_report_is_explained(member, case):
    storage.remove(Job.objects.get().files["report.json"])
    assert "is missing" in member.get(f"/api/v1/cases/{case['id']}/redactions/").json()["detail"]


def test_synthetic_sets_take_no_frame_from_a_blurred_time(admin, clip):
    made = admin.case(clip, clip, quick="true")
    admin.finished(made["job"])
    edit(admin, made, hide=[{"start_s": 0, "end_s": 2}])
    assert "no real frame" in admin.finished(admin.call("renders", cases=[made["id"]], settings=SMALL).json())["error"]


@pytest.mark.parametrize("kind", [Kind.ANALYSIS, Kind.REDACTION, Kind.FRAMES])
def test_a_job_that_read_the_earlier_redactions_publishes_nothing(member, case, kind, monkeypatch):
    asked = {
        Kind.ANALYSIS: lambda: member.call(f"cases/{case['id']}/analyses", force=True).json(),
        Kind.REDACTION: lambda: edit(member, case, hide=[{"box": BOX | {"left": 150}}])[0],
        Kind.FRAMES: lambda: member.call("offers", case=case["id"], time_s=0).json(),
    }[kind]()
    step = "workers.kinds.frames.encode_frame" if kind == Kind.FRAMES else "webapp.cases.thumbnails.make_jpeg"
    with monkeypatch.context() as patched:
        patched.setattr(step, lambda *_: edit(member, case, hide=[{"box": BOX}]) and b"earlier")
        attempt.run(lifecycle.claim(kind.queue, "test"))
    assert member.read(f"jobs/{asked['id']}")["state"] == "queued" and not member.read("frames")["count"]

    assert (done := member.finished(asked))["error"] is None
    if kind == Kind.FRAMES:
        assert is_filled(
            fetch_image(member, member.read(f"frames/{done['result']['frames'][0]}")["files"]["frame.jpg"])
        )
    else:
        assert all(map(is_filled, frames_of(member, done if kind == Kind.ANALYSIS else case["job"])))


def test_pictures_stay_withheld_until_a_stopped_job_is_queued_again(member, case):
    [job] = edit(member, case, hide=[{"box": BOX}])
    member.delete(f"/api/v1/jobs/{job['id']}/")
    work()
    member.force_login(member.user, "django.contrib.auth.backends.ModelBackend")
    page = member.get(reverse("case", args=[case["id"]])).text
    assert "Draw them again" in page and "overlay.mp4" not in page and "summary.pdf" not in page
    member.finished(*member.call(f"cases/{case['id']}/redactions/check").json()["jobs"])
    assert all(map(is_filled, frames_of(member, case["job"])))


def test_a_bad_change_is_refused_and_changes_nothing(member, case):
    for body, cause in [
        ({}, "Give an area"),
        ({"hide": [{}]}, "Give a box, or both"),
        ({"hide": [{"start_s": 0, "end_s": 1, "boxx": BOX}]}, "no such field"),
        ({"hide": [{"start_s": 1, "end_s": 1}]}, "before its end"),
        ({"hide": [{"box": BOX}, {"start_s": 5, "end_s": 6}]}, "lasts only"),
        ({"hide": [{"box": BOX | {"left": 5000}}]}, "no part of the frame"),
        ({"hide": [{"box": BOX | {"width": 0}}]}, "no part of the frame"),
        ({"hide": [{"box": BOX | {"top": "nan"}}]}, "valid number"),
        ({"hide": [{"box": BOX}] * 101}, "no more than 100"),
    ]:
        answer = member.call(f"cases/{case['id']}/redactions", **body)
        assert answer.status_code == 400 and cause in answer.json()["detail"], body
    assert member.read(f"cases/{case['id']}") == case and not listed(member, case)["redactions"]
