"""Managing users, teams and tokens. test_gate.py tests which role may make which call."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from knox.models import AuthToken

from tests.webapp.fixtures import PASSWORD, Script
from webapp.accounts.models import Team, Token, User

OTHER_PASSWORD = "a different long phrase"


@pytest.fixture
def team_admin(admin):
    """A team admin who, unlike `admin`, is not a site admin."""
    return Script("carl", "theatre", role="admin")


def change(by, whom, **fields):
    return by.patch(f"/api/v1/users/{whom.user.pk}/", fields, format="json")


def logs_in(name, password):
    return Client().post("/login/", {"username": name, "password": password}).status_code == 302


def works(token):
    return Client().get("/api/v1/users/me/", headers={"Authorization": f"Token {token}"}).status_code == 200


def test_an_admin_adds_a_person_to_their_own_team_only(team_admin, outsider):
    made = team_admin.call("users", username="bo", role="viewer", password=PASSWORD).json()
    assert (made["team"], made["role"], made["site_admin"]) == ("theatre", "viewer", False)
    assert logs_in("bo", PASSWORD)
    assert team_admin.call("users", username="mole", team="elsewhere").status_code == 403
    assert list(team_admin.call("users", username="cy", password="short").json()["fields"]) == ["password"]
    assert list(team_admin.call("users", username="BO").json()["fields"]) == ["username"]
    assert [user["username"] for user in team_admin.read("users")["results"]] == ["ada", "bo", "carl"]


def test_an_admin_cannot_become_or_touch_a_site_admin(admin, team_admin, outsider):
    assert change(team_admin, team_admin, site_admin=True).status_code == 403
    assert change(team_admin, team_admin, team="elsewhere").status_code == 403
    assert change(team_admin, admin, active=False).status_code == 403
    assert team_admin.call(f"users/{admin.user.pk}/password", password=OTHER_PASSWORD).status_code == 403
    assert team_admin.delete(f"/api/v1/users/{admin.user.pk}/").status_code == 403
    assert "ada" not in [token["user"] for token in team_admin.read("tokens")["results"]]


def test_the_last_admin_of_a_team_or_of_the_site_stays(admin, team_admin, outsider):
    for attempt in ({"role": "member"}, {"active": False}, {"team": "theatre"}):
        assert "last admin of the team elsewhere" in change(admin, outsider, **attempt).json()["detail"]
    assert outsider.delete(f"/api/v1/users/{outsider.user.pk}/").status_code == 409
    assert "last admin of the site" in change(admin, admin, site_admin=False).json()["detail"]
    assert User.objects.filter(role="admin", is_active=True).count() == 3
    assert change(admin, team_admin, site_admin=True).status_code == 200
    assert change(admin, admin, site_admin=False, role="viewer").json()["role"] == "viewer"


def test_a_form_changes_only_the_fields_that_it_names(admin, member):
    answer = admin.patch(f"/api/v1/users/{member.user.pk}/", {"role": "viewer"}).json()
    assert (answer["role"], answer["active"], answer["team"]) == ("viewer", True, "theatre")


def test_deactivating_ends_logins_and_tokens(admin, member):
    (browser := Client()).force_login(member.user)
    change(admin, member, active=False)
    assert member.get("/api/v1/cases/").status_code == browser.get("/api/v1/cases/").status_code == 401
    assert not logs_in("max", PASSWORD)
    change(admin, member, active=True)
    assert logs_in("max", PASSWORD)


def test_a_removed_users_cases_stay(admin, member, clip):
    case = member.case(clip)
    assert admin.delete(f"/api/v1/users/{member.user.pk}/").status_code == 204
    assert member.get("/api/v1/cases/").status_code == 401
    assert admin.read(f"cases/{case['id']}")["id"] == case["id"]


def test_a_password_set_by_an_admin_ends_logins_and_lifts_a_lockout(admin, member):
    (browser := Client()).force_login(member.user)
    assert not any([logs_in("max", "guess") for _ in range(5)] + [logs_in("max", PASSWORD)])
    assert admin.call(f"users/{member.user.pk}/password", password=OTHER_PASSWORD).status_code == 204
    assert logs_in("max", OTHER_PASSWORD)
    assert browser.get("/api/v1/cases/").status_code == 401
    assert admin.call(f"users/{admin.user.pk}/password", password=OTHER_PASSWORD).status_code == 403


def test_ones_own_password_needs_the_current_one_and_ends_only_other_logins(viewer):
    here, there = Client(), Client()
    for browser in (here, there):
        browser.force_login(viewer.user)

    def attempt(current):
        return here.post("/api/v1/users/me/password/", {"current": current, "password": OTHER_PASSWORD})

    assert attempt(PASSWORD).status_code == 204
    assert [browser.get("/api/v1/cases/").status_code for browser in (here, there)] == [200, 401]
    assert [attempt("guess").status_code for _ in range(5)] == [400, 400, 400, 400, 429]
    assert "Wait 15 minutes" in attempt(OTHER_PASSWORD).json()["detail"]


def test_a_site_admin_makes_renames_and_deletes_a_team(admin):
    team = admin.call("teams", name="Urology").json()
    address = f"/api/v1/teams/{team['id']}/"
    assert admin.call("teams", name="urology").status_code == 400
    assert admin.put(address, {"name": "Urology 2"}).json()["name"] == "Urology 2"
    Script("una", "Urology 2", role="admin").read("models")  # which gives the team its copy of the shipped model
    assert admin.delete(address).status_code == 204
    assert not User.objects.filter(username="una").exists()
    assert admin.delete(f"/api/v1/teams/{admin.user.team_id}/").status_code == 409


def test_a_team_that_has_a_case_is_kept_whole(admin, outsider, clip):
    outsider.case(clip)
    assert "1 case" in admin.delete(f"/api/v1/teams/{outsider.user.team_id}/").json()["detail"]
    assert Team.objects.get(name="elsewhere").users.count() == outsider.read("cases")["count"] == 1


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(viewer):
    made = viewer.call("tokens", name="Study").json()
    assert works(made["token"])
    assert made["token"].startswith(made["start"])
    assert made["token"] not in viewer.get("/api/v1/tokens/").text + str(list(AuthToken.objects.values()))
    assert viewer.read(f"tokens/{made['id']}")["used_at"]
    assert viewer.delete(f"/api/v1/tokens/{made['id']}/").status_code == 204
    assert not works(made["token"])


def test_a_token_expires_on_its_day_or_else_when_unused(member, monkeypatch):
    fixed, used, unused = (member.call("tokens", name="t", **days).json()["token"] for days in ({"days": 30}, {}, {}))
    start = timezone.now()

    def on_day(day, *tokens):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(day))
        return [works(token) for token in tokens]

    assert on_day(29, fixed, used) == [True, True]
    assert on_day(31, fixed) == [False]
    assert on_day(91, used, unused) == [True, False]
    assert on_day(182, used) == [False]


def test_an_admin_revokes_anyones_token_but_makes_one_only_for_a_script(team_admin, member, viewer):
    token = Token.objects.get(hashed__user=member.user)
    assert viewer.delete(f"/api/v1/tokens/{token.pk}/").status_code == 404
    assert team_admin.delete(f"/api/v1/tokens/{token.pk}/").status_code == 204
    team_admin.call("users", username="robot")
    assert works(team_admin.call("tokens", name="t", user="robot").json()["token"])
    assert team_admin.call("tokens", name="t", user="max").status_code == 400
    assert viewer.call("tokens", name="t", user="robot").status_code == 400


@pytest.mark.parametrize("token", ["\xff\xfe", "a\0b", "", "two words", "0" * 64])
def test_a_malformed_token_is_refused(client, token):
    assert client.get("/api/v1/cases/", headers={"Authorization": f"Token {token}"}).status_code == 401
