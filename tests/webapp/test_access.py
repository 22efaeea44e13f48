"""Ended logins stay ended, user names are never reused, and the audit log stays readable and correct."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client

from tests.webapp.fixtures import PASSWORD, Script
from trocar.server import allowed_hosts
from webapp.accounts.models import User
from webapp.audit.models import Entry

ME = "/api/v1/users/me/"


def log_in(name, password=PASSWORD):
    """Return a browser that has tried to log in."""
    (browser := Client()).post("/login/", {"username": name, "password": password})
    return browser


def get_username(browser):
    return browser.get(ME).json().get("username")


def set_active(admin, script, active):
    assert admin.patch(f"/api/v1/users/{script.user.pk}/", {"active": active}, format="json").status_code == 200


@pytest.mark.parametrize("by_earlier_release", [False, True])
def test_reactivation_revives_no_login_or_token(admin, member, by_earlier_release):
    browser, colleague = log_in("max"), log_in("ada")
    if by_earlier_release:
        User.objects.filter(username="max").update(is_active=False)
    else:
        set_active(admin, member, False)
    set_active(admin, member, True)
    assert (get_username(browser), get_username(member), get_username(colleague), get_username(log_in("max"))) == (
        None,
        None,
        "ada",
        "max",
    )


def test_a_reset_password_revokes_tokens_and_a_changed_one_does_not(admin, member):
    member.call("users/me/password", current=PASSWORD, password=PASSWORD[::-1])
    assert get_username(member) == "max"
    admin.call(f"users/{member.user.pk}/password", password=PASSWORD)
    assert (get_username(member), get_username(admin)) == (None, "ada")


def test_a_login_ignores_case_and_so_does_the_lockout():
    Script("Émilie", "theatre")
    assert get_username(log_in("éMILIE")) == "Émilie"
    for spelling in ("émilie", "ÉMILIE", "Émilie", "éMilie", "émiliE"):
        log_in(spelling, "guess")
    assert Entry.objects.filter(user="Émilie", action="login_failed").count() == 5
    assert get_username(log_in("ÉmILIE")) is None


def test_stored_names_that_differ_only_by_case_stay_two_people(admin, member):
    User.objects.filter(username="ada").update(username="émile")
    User.objects.filter(username="max").update(username="Émile")
    assert [get_username(log_in(name)) for name in ("émile", "Émile", "ÉMILE")] == ["émile", "Émile", None]


def test_a_name_is_never_given_twice(admin):
    zoe = admin.call("users", username="Zoë").json()
    assert "already exists" in admin.call("users", username="ZOË").json()["detail"]
    admin.delete(f"/api/v1/users/{zoe['id']}/")
    assert "A removed user had that name" in admin.call("users", username="zoË").json()["detail"]


def test_only_a_site_admin_reads_a_deleted_teams_log(admin, outsider):
    team_admin = Script("carl", "theatre", role="admin")
    outsider.call("tokens", name="a")
    assert admin.get("/api/v1/audit/?user=olga").json()["count"] == 0
    assert admin.delete(f"/api/v1/teams/{outsider.user.team_id}/").status_code == 204
    [entry] = admin.get("/api/v1/audit/?deleted_team=elsewhere").json()["results"]
    assert (entry["user"], entry["action"], entry["kind"]) == ("olga", "created", "token")
    assert admin.get("/api/v1/audit/export/?user=olga").getvalue().endswith(b",elsewhere\r\n")
    assert team_admin.get("/api/v1/audit/?user=olga").json()["count"] == 0


def test_the_log_of_a_team_that_an_earlier_release_deleted_is_readable(admin):
    old = MigrationExecutor(connection).migrate([("audit", "0003_used")]).apps
    old.get_model("audit.Entry").objects.create(team=None, user="gone", action="logged_in")
    (executor := MigrationExecutor(connection)).migrate(executor.loader.graph.leaf_nodes())
    assert [entry["deleted_team"] for entry in admin.get("/api/v1/audit/?user=gone").json()["results"]] == ["(unknown)"]
    assert admin.call("users", username="gone").status_code == 400


def test_playing_is_a_view_and_hides_no_download(member, clip):
    url = member.finished(member.case(clip)["job"])["files"]["overlay.mp4"]
    browser = log_in("max")
    for headers in ({"Sec-Fetch-Dest": "video", "Range": "bytes=0-"}, {"Range": "bytes=9-"}, {}, {}):
        assert browser.get(url, headers=headers).status_code in (200, 206)
    actions = Entry.objects.filter(detail="overlay.mp4").order_by("id").values_list("action", flat=True)
    assert list(actions) == ["viewed", "downloaded", "downloaded"]


def test_a_site_on_the_network_answers_only_to_its_own_names(settings, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "scope")
    monkeypatch.setattr("socket.getfqdn", lambda: "scope.hospital.example")
    assert allowed_hosts("::1", local=True) == ["[::1]"]
    settings.ALLOWED_HOSTS = allowed_hosts("0.0.0.0", local=False)
    hosts = {"scope:8000": 200, "scope.hospital.example": 200, "127.0.0.1": 200, "other.example": 400}
    assert {host: Client().get("/healthz", HTTP_HOST=host).status_code for host in hosts} == hosts
