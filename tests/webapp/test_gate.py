"""Access control: every URL and method, as each role, as another team and with no login."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from rest_framework.permissions import SAFE_METHODS

from tests.webapp.fixtures import Script
from tests.webapp.world import ADDRESSES, ALL_ROUTES, OPEN, SECRET, World, undone
from webapp.audit.models import Entry

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
RANKS = ["viewer", "member", "admin", "site"]
ROLES = {"viewer": "viewer", "member": "member", "admin": "admin", "outsider": "admin", "root": "site"}
PEOPLE = {"user", "team", "token"}  # the site's admin manages these in every team
SEEN_BY = {"upload": {"member"}, "token": {"viewer", "admin", "root"}, "team": set(ROLES)}  # not by the whole team
UNLOGGED = {"api-docs", "api:metrics"}


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def expected(address, method, who):
    """Return the allowed statuses. An empty request body fails at the view's own validation at the latest."""
    min_role = address.read if method in SAFE_METHODS else address.write
    if address.name.startswith("api:upload") and method == "OPTIONS":
        return {204}  # tus requires this for the server's capabilities
    if method not in address.methods:
        return {403, 405}
    if RANKS.index(ROLES[who]) < RANKS.index(min_role):
        return {403}
    own = {"viewer", "member", "admin", *(["root"] if address.noun in PEOPLE else [])}
    if address.noun and who not in SEEN_BY.get(address.noun, own):
        return {404}
    return {200} if method in SAFE_METHODS else {200, 201, 202, 204, 400, 409, 415}


def test_the_table_lists_every_url():
    assert sorted(name for name, _ in ALL_ROUTES) == sorted([*OPEN, *(address.name for address in ADDRESSES)])
    for address in ADDRESSES:
        takes = ("GET" in address.methods, bool(address.methods - {*SAFE_METHODS}))
        assert takes == (bool(address.read), bool(address.write)), address


def test_each_role_has_exactly_its_permissions(world):
    secrets = [SECRET, *(pk for pk in world.ids.values() if not pk.isdecimal())]
    errors = []
    Entry.objects.exclude(pk=world.ids["entry"]).delete()
    Entry.objects.update(once=None)
    nobody = Client()
    for address, method in ((address, method) for address in ADDRESSES for method in METHODS):
        url = address.url(world.ids)
        answer = nobody.generic(method, url)
        if not (answer.status_code == 401 if address.name.startswith("api:") else answer.url.startswith("/login/")):
            errors.append(f"{method} {address.name} with no login: {answer.status_code}")
        for who in ROLES if method in address.methods else ["admin"]:  # a role only takes methods away
            with undone():
                answer = getattr(world, who).generic(method, url)
                body, call = answer.getvalue().decode("latin-1"), f"{method} {address.name} as {who}"
                if answer.status_code not in expected(address, method, who):
                    errors.append(f"{call}: {answer.status_code}")
                manages = who == "root" and (address.name.removeprefix("api:").split("-")[0] in PEOPLE)
                if who in ("outsider", "root") and not manages and any(secret in body for secret in secrets):
                    errors.append(f"{call}: shows the team's things")
                if answer.status_code < 400 and address.name not in UNLOGGED:
                    entries = Entry.objects.filter(route=address.name).exclude(pk=world.ids["entry"])
                    if not (entries.exclude(object_id="") if address.noun and method != "OPTIONS" else entries):
                        errors.append(f"{call}: is not in the audit log")
    assert not errors, "\n".join(errors)


def test_requests_cannot_refer_to_another_teams_objects(world):
    ids, ours, theirs = world.ids, world.admin, world.outsider
    own_case = theirs.case(world.clip)
    theirs.finished(own_case["job"])
    sha256 = ours.read(f"models/{ids['model']}")["sha256"]
    calls = [
        *((f"cases/{verb}", {"cases": [ids["case"]]}) for verb in ("analyse", "delete", "export")),
        ("cases/tag", {"cases": [ids["case"]], "add": ["x"]}),
        ("cases/export", {"analyses": [ids["job"]]}),
        ("reviews", {"analysis": ids["job"], "start_s": 0.5, "end_s": 0.9}),
        ("comments", {"case": ids["case"], "text": "x"}),
        ("offers", {"case": ids["case"]}),
        ("trainings", {"datasets": [ids["dataset"]]}),
        ("evaluations", {"datasets": [ids["dataset"]]}),
        ("renders", {"datasets": [ids["dataset"]], "bench": True}),
        ("renders", {"cases": [ids["case"]], "bench": True}),
        *(("cases/{}/analyses", {"model": reference}) for reference in (ids["model"], sha256, 2)),
        ("cases/{}/clips", {"analysis": ids["job"], "start_s": 0, "end_s": 1}),
        ("cases/{}/plain-copy", {"analysis": ids["job"]}),
        ("comments", {"case": "{}", "analysis": ids["job"], "text": "x"}),
        ("comments", {"case": "{}", "review": ids["review"], "text": "x"}),
    ]
    for path, body in calls:
        for script, case, statuses in ((ours, ids["case"], (200, 201, 204)), (theirs, own_case["id"], (400, 404))):
            with undone():
                answer = script.call(path.format(case), **{k: case if v == "{}" else v for k, v in body.items()})
                assert answer.status_code in statuses, (script.user, path, body, answer.getvalue())
    assert theirs.call("cases", uploads=[ids["upload"]]).status_code == 400
    for path in ("episodes/", "timeline/", "key-frame/", "exports/report.json"):
        assert theirs.get(f"/api/v1/cases/{own_case['id']}/{path}", {"analysis": ids["job"]}).status_code == 404
    assert theirs.get(f"/cases/{own_case['id']}/", {"analysis": ids["job"]}).status_code == 404
    for path in ("jobs", "reviews", "comments", "frames", "audit"):
        assert theirs.get(f"/api/v1/{path}/", {"case": ids["case"]}).json()["count"] == 0
    same_file = theirs.get("/api/v1/cases/", {"sha256": own_case["parts"][0]["sha256"]}).json()["results"]
    assert [case["id"] for case in same_file] == [own_case["id"]]
    assert world.member.call(f"jobs/{ids['training']}/resume").status_code == 403


def test_query_counts_do_not_grow_with_the_number_of_rows(world):
    def counts():
        for address in ADDRESSES:
            if address.read:
                script = (
                    world.root if address.read == "site" else world.member if "upload" in address.name else world.admin
                )
                script.get(url := address.url(world.ids))  # the first reading is logged
                with CaptureQueriesContext(connection) as queries:
                    answer = script.get(url)
                    answer.getvalue()
                assert answer.status_code == 200, address
                yield address.name, len(queries)

    def share_with_us(team):
        other = Script(f"admin-of-{team}", team, role="admin")
        made = other.call("datasets/corrected", name=team).json()
        for path in (f"datasets/{made['id']}", f"models/{other.read('models')['results'][0]['id']}"):
            other.put(f"/api/v1/{path}/sharing/", {"teams": ["theatre"]}, format="json")

    share_with_us("first")
    before = dict(counts())
    world.grow()
    share_with_us("second")
    assert not {name: (before[name], after) for name, after in counts() if after > before[name]}


def test_a_cookie_alone_changes_nothing(admin, clip):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(admin.user)
    assert browser.delete(f"/api/v1/cases/{admin.case(clip)['id']}/").status_code == 403


def test_only_published_files_are_sent(admin, clip):
    job = admin.finished(admin.case(clip)["job"])
    for name in ("../work", "../../../../state/secret-key", "masks", "absent.csv"):
        assert admin.get(f"/api/v1/jobs/{job['id']}/files/{name}").status_code == 404
