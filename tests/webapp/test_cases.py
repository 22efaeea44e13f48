import io
import json
import shutil

import pytest
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from pypdf import PdfReader

from tests.webapp.material import recording
from webapp.cases.models import Case
from webapp.core import storage
from webapp.reviews.exports import EXPORTS
from webapp.tus import disk_space


def report_of(client, job):
    return json.loads(client.get(client.finished(job)["files"]["report.json"]).getvalue())


def stored(settings):
    paths = [*(file.path for file in storage.walk(settings.FILES_DIR)), *settings.FILE_UPLOAD_TEMP_DIR.iterdir()]
    return [path for path in paths if "models" not in path.parts]


def all_within(pdf):
    """With every object unpacked, also one that no page uses any more."""
    reader = PdfReader(io.BytesIO(pdf))
    objects = [reader.get_object(number) for number in reader.xref[0] if number]
    return b"".join(each.get_data() if hasattr(each, "get_data") else repr(each).encode() for each in objects)


def lines_of(pdf):
    return [sorted(page.extract_text().splitlines()) for page in PdfReader(io.BytesIO(pdf)).pages]


def test_three_calls_give_the_results(member, clip):
    case = member.case(clip)
    assert (case["name"], case["job"]["state"], case["job"]["files"]) == ("Jane Doe", "queued", {})
    job = member.finished(case["job"])
    assert (job["state"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["files"].keys() >= {"overlay.mp4", "frames.csv", "episodes.csv", "report.json", "report.pdf"}
    for url in job["files"].values():
        answer = member.get(url, headers={"Accept": "video/*"})
        assert answer.status_code == 200
        assert b"Jane" not in answer.getvalue()


def test_parts_are_joined_in_the_order_given_with_the_options(member, clip, tmp_path):
    case = member.case(recording(tmp_path / "z.mp4", 2), clip, name="Case 7", bench="true", quick="true")
    assert [part["name"] for part in case["parts"]] == ["z.mp4", "Jane Doe.mp4"]
    report = report_of(member, case["job"])
    assert (report["title"], report["video"]["duration_s"]) == ("Case 7", pytest.approx(3))
    assert report["settings"]["bench"] and report["settings"]["quick_look"]


@pytest.mark.parametrize(("old", "new"), [("Mustermann (1) ET " * 9, "Żółć <7>"), ("Mustermann", "")])
def test_no_download_has_the_name_that_a_case_was_analysed_under(member, clip, settings, old, new):
    case = member.case(clip, name=old, quick="true")
    files = member.finished(case["job"])["files"]
    assert b"Mustermann" in all_within(member.get(files["report.pdf"]).getvalue())
    for path in stored(settings):
        content = storage.read(path)
        assert b"Mustermann" not in (all_within(content) if path.suffix == ".pdf" else content), path
    member.patch(f"/api/v1/cases/{case['id']}/", {"name": new}, format="json")

    for url in [*files.values(), *(f"/api/v1/cases/{case['id']}/exports/{name}" for name in EXPORTS)]:
        answer = member.get(url)
        content = answer.getvalue()
        assert answer.status_code == 200 and "Mustermann" not in str(answer.headers)
        assert b"Mustermann" not in (all_within(content) if url.endswith(".pdf") else content), url
    pdf = member.get(files["report.pdf"]).getvalue()
    assert report_of(member, case["job"])["title"] == new and (new or "Case report") in lines_of(pdf)[0]
    assert member.get(files["report.pdf"], headers={"Range": "bytes=100-"}).getvalue() == pdf[100:]


def test_a_new_analysis_keeps_the_old_one(member, clip):
    case = member.case(clip, quick="true")
    again = member.call(f"cases/{case['id']}/analyses").json()
    assert "overlay.mp4" in member.finished(again)["files"]
    assert member.read(f"cases/{case['id']}")["job"]["id"] == again["id"]
    assert report_of(member, case["job"])["settings"]["quick_look"]


@pytest.mark.parametrize("content", [b"", b"minutes of the meeting\n" * 99])
def test_a_bad_part_is_named_and_nothing_is_kept(member, clip, tmp_path, settings, content):
    (tmp_path / "part 2.mp4").write_bytes(content)
    answer = member.upload("cases", "video", clip, tmp_path / "part 2.mp4")
    assert answer.status_code == 400
    assert answer.json()["detail"].startswith("part 2.mp4: ")
    assert str(tmp_path) not in answer.text
    assert not Case.objects.exists() and not stored(settings)


def test_a_fault_that_only_the_worker_finds_fails_that_job_alone(member, clip, tmp_path):
    broken, sound = member.case(clip), member.case(clip)
    storage.write(Case.objects.get(pk=broken["id"]).parts.get().path, b"rot")
    job = member.finished(broken["job"])
    assert (job["state"], job["files"], job["attempt"]) == ("failed", {}, 1)
    assert job["error"].startswith("Jane Doe.mp4: ") and str(tmp_path) not in job["error"]
    assert member.finished(sound["job"])["state"] == "succeeded"


@pytest.mark.parametrize(("fields", "cause"), [({"quik": "true"}, "quik: "), ({"model": "9"}, "9: the team has no")])
def test_a_wrong_option_is_refused(member, clip, fields, cause):
    assert member.upload("cases", "video", clip, **fields).json()["detail"].startswith(cause)


def test_an_upload_that_is_cut_after_its_first_part_makes_no_case(member, clip, settings):
    with clip.open("rb") as first, clip.open("rb") as second:
        body = encode_multipart(BOUNDARY, {"video": [first, second]})
    answer = member.generic(
        "POST", "/api/v1/cases/", body, MULTIPART_CONTENT, **{"wsgi.input": io.BytesIO(body[:-999])}
    )
    assert "cut short" in answer.json()["detail"]
    assert not Case.objects.exists() and not stored(settings)


def test_too_little_disk_is_said(member, clip, settings, monkeypatch):
    monkeypatch.setattr(disk_space, "MIN_FREE_BYTES", 2 * shutil.disk_usage(settings.FILES_DIR).total)
    answer = member.upload("cases", "video", clip)
    assert answer.status_code == 507 and "room for 0" in answer.json()["detail"]


def test_a_page_takes_no_upload(client):
    assert client.post("/login/", {"file": io.BytesIO(bytes(2**21))}).status_code == 413


def test_deleting_a_case_removes_its_files(member, clip, settings):
    case = member.case(clip)
    member.finished(case["job"])
    assert member.delete(f"/api/v1/cases/{case['id']}/").status_code == 204
    assert not stored(settings) and not member.read("jobs")["results"]


def test_a_case_that_could_not_be_measured_is_not_called_free_of_bleeding(member, tmp_path):
    case = member.case(recording(tmp_path / "room.mp4", colour=(120, 130, 125)))
    assert member.finished(case["job"])["result"]["episodes"] is None
    member.force_login(member.user)
    assert "Not measured" in member.get("/").text
    as_bench = member.call(f"cases/{case['id']}/analyses", bench=True).json()
    assert member.finished(as_bench)["result"]["episodes"] == 0


def test_names_stay_text_on_every_page(member, clip):
    case = member.case(clip, name="<i>Case</i>", tags='"><i>')
    member.finished(case["job"])
    member.force_login(member.user)
    for url in ("/", f"/cases/{case['id']}/"):
        page = member.get(url)
        assert "&lt;i&gt;Case" in page.text and "<i>" not in page.text
        assert "default-src 'none'" in page["Content-Security-Policy"] and "no-store" in page["Cache-Control"]


def test_a_body_in_chunks_is_not_taken_for_an_empty_one(member):
    assert member.generic("POST", "/api/v1/cases/", headers={"Transfer-Encoding": "chunked"}).status_code == 411


def test_a_recording_that_is_sent_as_the_bare_body_is_explained(member):
    answer = member.generic("POST", "/api/v1/cases/", bytes(2**22), "application/x-www-form-urlencoded")
    assert answer.status_code == 413 and "multipart" in answer.json()["detail"]


def test_a_post_without_its_last_slash_is_not_answered_as_a_get(member):
    assert "end in a slash" in member.post("/api/v1/cases", follow=True).json()["detail"]
