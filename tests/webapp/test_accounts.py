import stat
import time

import pytest
from django.core.management import call_command

from ml.errors import BadInput
from tests.webapp.fixtures import PASSWORD
from webapp.accounts import services
from webapp.accounts.models import User

FIRST_ADMIN = {"username": "ada", "team_name": "Theatre 3", "password1": PASSWORD, "password2": PASSWORD}


def test_the_printed_link_makes_the_first_admin_once(client):
    link = f"/setup/?key={services.make_setup_key()}"
    assert client.post(link, FIRST_ADMIN).url == "/"
    assert client.get("/").status_code == 200
    client.post(link, FIRST_ADMIN | {"username": "eve"})
    [user] = User.objects.all()
    assert (user.username, user.team.name, user.is_admin, user.is_superuser) == ("ada", "Theatre 3", True, True)


def test_a_new_site_cannot_be_claimed_without_a_fresh_link(client, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda: 1e9)
        old = services.make_setup_key()
    for key in ("", "guess", old):
        assert client.post(f"/setup/?key={key}", FIRST_ADMIN).url == "/login/"
    assert not User.objects.exists()
    assert "key=" not in client.get("/login/").text


def test_an_unknown_host_name_is_refused(client):
    assert client.get("/login/", headers={"Host": "rebound.example"}).status_code == 400


@pytest.mark.parametrize(
    ("name", "team", "password", "cause"),
    [
        ("ada", "new", None, "ada: A user with that username already exists"),
        ("Ada", "new", None, "Ada: A user with that username already exists"),
        ("two words", "new", None, "two words: Enter a valid username"),
        ("bo", "new", "password", "bo: This password is too short"),
        ("bo", " ", None, "team: This field cannot be blank"),
    ],
)
def test_a_bad_user_is_explained_and_leaves_no_team(admin, name, team, password, cause):
    with pytest.raises(BadInput, match=cause):
        services.add_user(name, team, password=password)
    assert services.get_only_team_name() == "theatre"


def test_a_team_is_never_guessed_or_duplicated_by_letter_case(admin, outsider):
    assert services.add_user("bo", "Theatre ").team == admin.user.team
    with pytest.raises(BadInput, match="elsewhere, theatre"):
        services.get_only_team_name()


def test_django_commands_work():
    call_command("createsuperuser", "--noinput", username="root", email="")
    assert User.objects.get().is_admin
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)


def test_state_is_private(settings):
    assert not settings.DEBUG
    files = "copies" if settings.S3_URL else "files"
    for path in (settings.STATE_DIR, settings.STATE_DIR / "secret-key", settings.DATA_DIR / files):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
