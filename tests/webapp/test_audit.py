import csv
from datetime import timedelta

from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from tests.webapp.fixtures import PASSWORD, Script
from webapp.audit import api
from webapp.audit.models import Entry


def logged(**which):
    return list(Entry.objects.filter(**which).order_by("id").values_list("user", "action", "kind"))


def test_a_cases_history_outlives_it_and_its_people_but_keeps_no_name(admin, member, viewer, clip):
    case = member.case(clip, name="John Smith")
    job = member.finished(case["job"])
    viewer.force_login(viewer.user)
    viewer.get(f"/cases/{case['id']}/")
    viewer.get(job["files"]["report.pdf"])
    member.patch(f"/api/v1/cases/{case['id']}/", {"name": "John Smyth"}, format="json")
    admin.force_login(admin.user)
    assert "John Smyth" in admin.get("/audit/").text
    member.delete(f"/api/v1/cases/{case['id']}/")
    admin.delete(f"/api/v1/users/{member.user.pk}/")
    assert logged(case=case["id"]) == [
        ("max", "created", "case"),
        ("max", "viewed", "job"),
        ("vera", "viewed", "case"),
        ("vera", "downloaded", "job"),
        ("max", "changed", "case"),
        ("max", "deleted", "case"),
    ]
    assert Entry.objects.get(action="downloaded").detail == "report.pdf"
    page = admin.get("/audit/").text
    assert f"Deleted case {case['id'][:8]}" in page
    assert not [name for name in ("John", "Jane") if name in page + str(list(Entry.objects.values()))]


def test_range_requests_and_polls_make_one_entry_per_period(member, clip, monkeypatch):
    job = member.finished(member.case(clip)["job"])
    start = timezone.now()
    for step in range(30):  # over ten minutes, so across the start of a period
        monkeypatch.setattr(timezone, "now", lambda step=step: start + timedelta(seconds=20 * step))
        assert member.get(job["files"]["overlay.mp4"], HTTP_RANGE=f"bytes={step}-{step}").status_code == 206
    member.get(job["files"]["report.pdf"])
    assert Entry.objects.filter(action="downloaded").count() == 2
    monkeypatch.setattr(timezone, "now", lambda: start + timedelta(minutes=21))
    member.get(job["files"]["overlay.mp4"])
    assert Entry.objects.filter(action="downloaded").count() == 3


def test_every_change_is_logged_and_no_refusal_is(admin, member, viewer):
    for client in (admin, admin, viewer):
        client.call(f"users/{member.user.pk}/password", password=PASSWORD)
    assert logged(object_id="max") == [("ada", "changed", "user")] * 2


def test_logins_are_logged_but_not_unknown_names(client, member):
    for name, password in (("max", "guess"), (PASSWORD, ""), (PASSWORD, "guess"), ("max", PASSWORD)):
        client.post("/login/", {"username": name, "password": password})
    client.post("/logout/")
    assert [entry[:2] for entry in logged()] == [("max", "login_failed"), ("max", "logged_in"), ("max", "logged_out")]


def test_a_team_sees_what_others_did_to_its_things(admin, outsider, dataset):
    admin.put(f"/api/v1/datasets/{dataset['id']}/sharing/", {"teams": ["elsewhere"]}, format="json")
    outsider.read(f"datasets/{dataset['id']}")
    outsider.call(f"datasets/{dataset['id']}/exports", format="coco")
    outsider.call("evaluations", datasets=[dataset["id"]])
    admin.call(f"users/{outsider.user.pk}/password", password=PASSWORD)
    assert [entry["action"] for entry in admin.get("/api/v1/audit/?user=olga").json()["results"]] == [
        "used",
        "used",
        "viewed",
    ]
    outsider.force_authenticate(outsider.user)  # the reset has revoked her token
    assert [entry["object_id"] for entry in outsider.get("/api/v1/audit/?user=ada").json()["results"]] == ["olga"]


def test_the_csv_has_every_match_and_no_formula(admin, monkeypatch):
    monkeypatch.setattr(api, "CSV_CHUNK_ROWS", 2)
    script = Script("@SUM", "theatre")
    for _ in range(5):
        script.call("tokens", name="t")
    text = admin.get("/api/v1/audit/export/?action=created&since=2020-01-01").getvalue().decode()
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["user"] for row in rows] == ["'@SUM"] * 5
    assert len({row["id"] for row in rows}) == 5
    assert admin.get("/api/v1/audit/?before=2020-01-01").json()["count"] == 0


def test_a_case_can_be_deleted_while_the_log_cannot_be_written(member, clip, monkeypatch, caplog):
    def refuse(rows, *args, **options):
        if rows.model is Entry:
            raise OperationalError("database or disk is full")
        return insert(rows, *args, **options)

    case, insert = member.case(clip), QuerySet.bulk_create
    monkeypatch.setattr(QuerySet, "bulk_create", refuse)
    assert member.delete(f"/api/v1/cases/{case['id']}/").status_code == 204
    assert "disk is full): max, deleted" in caplog.text
