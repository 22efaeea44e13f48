"""The server's log never contains a patient's name or a token."""

import errno
import io
import logging
import logging.config

import pytest

from tests.trocar.served import Served, until
from webapp.cases import services

NAME = "Jane Doe"


@pytest.fixture
def log(settings):
    options = settings.LOGGING["formatters"]["plain"]
    handler = logging.StreamHandler(text := io.StringIO())
    handler.setFormatter(logging.config.DictConfigurator({}).configure_formatter(dict(options)))
    logging.root.addHandler(handler)
    yield text.getvalue
    logging.root.removeHandler(handler)


def test_a_crash_is_logged_with_its_place_and_causes_but_no_name_or_token(member, clip, log, monkeypatch):
    token = member._credentials["HTTP_AUTHORIZATION"].split()[1]

    def crash(file):
        try:
            raise PermissionError(errno.EACCES, "It is locked", file.name)
        except OSError as error:
            raise ValueError(f"{file.name} of {token}") from error

    monkeypatch.setattr(services, "probe", crash)
    member.raise_request_exception = False
    with clip.open("rb") as video:
        assert member.post("/api/v1/cases/", {"video": video}).status_code == 500
    monkeypatch.setattr("webapp.reviews.search.normalize_for_search", int)
    assert member.get(f"/api/v1/cases/?search={NAME}").status_code == 500
    for wanted in (
        "POST api:case-list was answered with 500",
        "PermissionError: Permission denied",
        "in crash",
        "ValueError",
    ):
        assert wanted in log()
    assert "Jane" not in log() and token[:15] not in log()


def test_an_error_that_is_passed_to_the_log_loses_its_message(log):
    error = KeyError(NAME)
    logging.getLogger("workers").warning("It failed: %s", error)
    logging.getLogger("celery").error(error)
    assert [line.split(" ", 3)[3] for line in log().splitlines()] == ["It failed: KeyError", "KeyError"]


def test_a_real_servers_log_names_no_file_and_no_token(tmp_path, clip):
    """Covers the output of the web server, the worker and a job's process."""
    site = Served(tmp_path)
    site.add_admin()
    (damaged := tmp_path / f"{NAME}.zip").write_bytes(b"PK\5\6" + bytes(18))
    with site:
        check = site.upload("datasets", "archive", damaged)["job"]
        video = {"video": (clip.name, clip.read_bytes()[:900])}
        answers = [
            site.http.post(f"{site.url}/api/v1/cases/", files=video),
            site.http.get(f"{site.url}/api/v1/jobs/{check['id']}/files/{NAME}.mp4"),
            site.http.get(f"{site.url}/api/v1/jobs/{check['id']}/files/{NAME}.mp4?token={site.token}"),
            site.http.get(f"{site.url}/api/v1/cases/{NAME}%00/"),
            site.http.get(f"{site.url}/{NAME}", headers={"Host": f"{NAME}.{site.token}"}),
        ]
        until(lambda: f"Job {check['id']} (dataset_check): failed" in site.log.read_text())
        assert NAME in site.get(f"jobs/{check['id']}")["error"]
    assert [answer.status_code for answer in answers] == [400, 404, 400, 400, 400]
    assert "DisallowedHost" in (text := site.log.read_text())
    assert "jane" not in text.lower() and site.token[:15] not in text
