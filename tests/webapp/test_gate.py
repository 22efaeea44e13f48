"""Every address of the site, as another team, as a member and with no login."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from tests.ml.segment.toy_model import toy_model
from webapp.jobs.models import Kind
from webapp.jobs.services import submit
from webapp.synthetic.models import Generator

SYNTHETIC = ("render", "cyclegan", "translation", "adaptation")
OPEN = {"login", "logout", "setup", "healthz", "schema"}
OPEN_TO_MEMBERS = ("api:case-", "api:job-")  # to change; a job only if it is an analysis


def routes(patterns=None, prefix=""):
    for pattern in patterns or get_resolver().url_patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, f"{pattern.namespace}:")
        elif pattern.name not in OPEN:
            methods = set(getattr(pattern.callback, "actions", ["get"])) - {"head"}
            yield prefix + pattern.name, list(pattern.pattern.regex.groupindex), methods


@pytest.fixture
def owned(admin, clip, dataset):
    """One of each noun, by the name that its routes start with."""
    case = admin.case(clip)
    admin.finished(case["job"])
    steps = {kind: str(submit(admin.user, Kind(kind), {}).pk) for kind in SYNTHETIC}
    generator = Generator.objects.create(team=admin.user.team, card={})
    generator.folder.mkdir(parents=True)
    generator.path.write_bytes(b"weights")
    return steps | {
        "generator": str(generator.pk),
        "case": case["id"],
        "job": case["job"]["id"],
        "dataset": dataset["id"],
        "model": admin.read("models")["results"][0]["id"],
        "training": admin.call("trainings", datasets=[dataset["id"]]).json()["id"],
        "evaluation": admin.call("evaluations", datasets=[dataset["id"]]).json()["id"],
    }


def requests(owned):
    for name, arguments, methods in routes():
        values = {"pk": owned.get(re.sub("api:|-.*", "", name)), "name": "report.json"}
        for method in methods:
            yield name, method, reverse(name, kwargs={key: values[key] for key in arguments}), bool(arguments)


def test_nothing_answers_without_a_login(owned):
    for name, method, url, _ in requests(owned):
        answer = getattr(Client(), method)(url)
        assert answer.status_code == 401 if name.startswith("api:") else answer.url.startswith("/login/"), url


def test_another_team_finds_nothing(owned, admin, outsider):
    for client in (admin, outsider):
        client.force_login(client.user)
    for _, method, url, of_one in requests(owned):
        if method == "get":
            assert admin.get(url).status_code == 200, url
        if of_one:
            assert getattr(outsider, method)(url).status_code == 404, (method, url)
        elif method == "get":
            text = outsider.get(url).content.decode()
            assert not [pk for pk in owned.values() if pk in text], url


def test_another_team_cannot_name_what_it_cannot_see(owned, admin, outsider, clip, tmp_path):
    toy_model(tmp_path / "private").write_zip(tmp_path / "private.zip")
    model = admin.upload("models", "bundle", tmp_path / "private.zip").json()
    for reference in (model["id"], model["sha256"], model["version"]):
        assert outsider.upload("cases", "video", clip, model=reference).status_code == 400
    for path in ("trainings", "evaluations"):
        assert outsider.call(path, datasets=[owned["dataset"]]).status_code == 400


def test_a_member_reads_everything_and_changes_only_cases(owned, member):
    member.force_login(member.user)
    for name, method, url, _ in requests(owned):
        if method == "get":
            assert member.get(url).status_code == 200, url
        elif not name.startswith(OPEN_TO_MEMBERS):
            assert getattr(member, method)(url).status_code == 403, (method, url)
    assert member.call(f"jobs/{owned['training']}/cancel").status_code == 403


def test_a_cookie_alone_changes_nothing(admin, clip):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(admin.user)
    assert browser.delete(f"/api/v1/cases/{admin.case(clip)['id']}/").status_code == 403


def test_only_published_files_are_sent(admin, clip):
    job = admin.finished(admin.case(clip)["job"])
    for name in ("../work", "../../../../state/secret-key", "masks", "absent.csv"):
        assert admin.get(f"/api/v1/jobs/{job['id']}/files/{name}").status_code == 404
