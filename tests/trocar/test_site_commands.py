"""`trocar user` and `trocar model`, on the tests' own database."""

import pytest
from click.testing import CliRunner
from django.contrib.auth import get_user_model

from ml.segment.bundle import open_bundle
from tests.ml.segment.toy_model import toy_model
from tests.webapp.fixtures import PASSWORD, site  # noqa: F401
from trocar.cli import main
from webapp.audit.models import Entry


@pytest.fixture
def trocar(monkeypatch):
    for module in ("user", "model"):
        monkeypatch.setattr(f"trocar.commands.{module}.open_site", lambda data: None)
    return lambda *args, **options: CliRunner().invoke(main, list(map(str, args)), **options)


def test_a_token_is_the_last_line_and_works_before_any_admin_exists(trocar, client):
    for command in (["add", "bo", "--team", "theatre", "--token"], ["token", "bo"]):
        token = trocar("user", *command).stdout.splitlines()[-1]
        assert client.get("/api/v1/cases/", headers={"Authorization": f"Token {token}"}).status_code == 200
    assert not get_user_model().objects.get().has_usable_password()


def test_a_password_is_asked_for_and_can_be_set_again(trocar):
    for command, password in (("add", PASSWORD), ("password", PASSWORD[::-1])):
        trocar("user", command, "bo", input=f"{password}\n" * 2)
        assert get_user_model().objects.get().check_password(password)


def test_a_replaced_token_stops_working(trocar, client):
    old = trocar("user", "add", "bo", "--token").stdout.splitlines()[-1]
    new = trocar("user", "token", "bo", "--replace").stdout.strip()
    answers = [client.get("/api/v1/cases/", headers={"Authorization": f"Token {token}"}) for token in (old, new)]
    assert [answer.status_code for answer in answers] == [401, 200]


def test_users_are_listed_and_removed_but_not_the_last_admin(trocar):
    trocar("user", "add", "ada", "--admin", "--token")
    trocar("user", "add", "vera", "--viewer", "--token")
    assert trocar("user", "list").stdout.splitlines()[1:] == [
        "ada   default  site admin  never",
        "vera  default  viewer      never",
    ]
    assert "last admin of the team default" in trocar("user", "remove", "ada", "--yes").stderr
    assert trocar("user", "remove", "vera", input="n\n").exit_code == 1
    assert trocar("user", "remove", "vera", input="y\n").exit_code == 0
    assert get_user_model().objects.get().username == "ada"
    assert Entry.objects.filter(user="", action="deleted", object_id="vera").exists()


def test_a_model_is_added_promoted_exported_and_rolled_back(trocar, tmp_path):
    trocar("user", "add", "bo", "--token")
    bundle = toy_model(tmp_path / "ours")
    assert "ours (version 2)" in trocar("model", "add", bundle.path).stdout
    trocar("model", "promote", 2)
    default, ours = trocar("model", "list").stdout.splitlines()
    assert ours.startswith("*") and bundle.sha256[:12] in ours and not default.startswith("*")
    trocar("model", "export", bundle.sha256[:12], "--out", tmp_path / "out.zip")
    assert open_bundle(tmp_path / "out.zip").sha256 == bundle.sha256
    assert "shipped (version 1)" in trocar("model", "rollback").stdout
    assert "no promotion" in trocar("model", "rollback").stderr
    assert "other: no such team" in trocar("model", "list", "--team", "other").stderr
