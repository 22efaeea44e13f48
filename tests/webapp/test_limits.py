"""Limits on the content and rate of requests, and their error responses."""

import sqlite3
from types import SimpleNamespace

import pytest
from django.db import OperationalError

from tests.webapp.material import labelled_zip
from webapp.accounts import services, throttling
from webapp.core.parsers import MAX_JSON_DEPTH, load_json

MINUTE = 30_000_000 * 60


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=MINUTE + 15, time=lambda: clock.now)
    monkeypatch.setattr(throttling, "time", clock)
    monkeypatch.setattr(throttling, "_reserved", {})
    return clock


def test_a_user_past_the_limit_is_told_how_long_to_wait(member, viewer, settings, clock):
    settings.REQUESTS_A_MINUTE = 3
    answers = [member.get("/api/v1/users/me/") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert answers[-1]["Retry-After"] == "45" and "45 seconds" in answers[-1].json()["detail"]
    assert viewer.get("/api/v1/users/me/").status_code == 200
    clock.now += 45
    assert member.get("/api/v1/users/me/").status_code == 200


def test_processes_share_one_allowance_and_seldom_write(monkeypatch, clock, django_assert_max_num_queries):
    processes, passed = [{}, {}, {}], 0
    with django_assert_max_num_queries(150):
        for request in range(9000):
            monkeypatch.setattr(throttling, "_reserved", processes[request % 3])
            passed += not throttling.check_rate_limit("ada", 6000)
    assert passed == 6000


def test_one_address_cannot_try_a_password_on_every_name(client, settings, clock):
    settings.LOGINS_A_MINUTE = 2
    answers = [client.post("/login/", {"username": name, "password": "guess"}) for name in "abc"]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert answers[-1]["Retry-After"] == "45"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("[" * (MAX_JSON_DEPTH + 1) + "]" * (MAX_JSON_DEPTH + 1), 400, "nested"),
        ("[" * 1_000_000, 400, "nested"),
        ('{"name": "a\\u0000"}', 400, "NUL"),
        ('{"\\ud800": 1}', 400, "surrogate"),
        ('{"name": "t", "days": 1e999}', 400, "too large"),
        ('{"name": "t", "days": NaN}', 400, "not a number"),
        (f'{{"name": "t", "days": {2**63}}}', 400, "too large"),
        ('{"days": %s}' % ("9" * 100_000), 400, "not JSON"),
        (b"\xff\xff\xff", 400, "not JSON"),
        ("[]", 400, "Expected a dictionary"),
        ('{"name": "t", "dayz": 1}', 400, "dayz: There is no such field"),
        (" " * 2_700_000, 413, "too large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_with_its_cause(member, body, status, cause):
    answer = member.post("/api/v1/tokens/", body, content_type="application/json")
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_json_within_the_limits_is_read_however_it_was_saved():
    assert load_json("[" * MAX_JSON_DEPTH + "]" * MAX_JSON_DEPTH)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):  # as PowerShell writes it
        assert load_json('{"name": "Müller 😀"}\r\n'.encode(encoding)) == {"name": "Müller 😀"}


def test_json_within_a_form_has_the_same_limits(admin, tmp_path):
    answer = admin.upload("datasets", "archive", labelled_zip(tmp_path / "set.zip"), options="[" * 100_000)
    assert "nested" in answer.json()["detail"]


@pytest.mark.parametrize(
    ("address", "status"),
    [("users/?username=%00", 400), ("cases/%00/", 400), ("cases", 404), ("cases/1/", 404), ("users/?page=9", 404)],
)
def test_a_bad_url_gets_the_standard_error_shape(admin, address, status):
    answer = admin.get(f"/api/v1/{address}")
    assert (answer.status_code, list(answer.json())) == (status, ["detail"])


@pytest.mark.parametrize(("fault", "status"), [("bug", 500), ("away", 503), ("full", 507)])
def test_a_server_error_gets_the_same_error_shape(member, monkeypatch, fault, status):
    def fail(*args, **options):
        if fault == "full":
            with pytest.raises(sqlite3.Error) as full:
                sqlite3.connect(":memory:").executescript("PRAGMA max_page_count=1; CREATE TABLE t (c)")
            raise OperationalError from full.value
        raise KeyError if fault == "bug" else OperationalError

    monkeypatch.setattr(services, "issue_token", fail)
    member.raise_request_exception = False
    answer = member.call("tokens", name="t")
    assert (answer.status_code, list(answer.json()), "Retry-After" in answer) == (status, ["detail"], status == 503)


def test_page_size_sets_the_number_of_results(admin, member, viewer):
    page = admin.get("/api/v1/users/?page_size=2").json()
    assert (page["count"], len(page["results"]), len(admin.get(page["next"]).json()["results"])) == (3, 2, 1)


@pytest.mark.parametrize(("moment", "status"), [("2000-01-01T00:00:00+23:59", 200), ("0001-01-01T00:00:00+01:00", 400)])
def test_a_time_out_of_the_database_s_range_causes_no_crash(admin, moment, status):
    for path, name in (("audit", "since"), *((noun, "created_after") for noun in ("cases", "jobs", "datasets"))):
        assert admin.get(f"/api/v1/{path}/", {name: moment}).status_code == status
