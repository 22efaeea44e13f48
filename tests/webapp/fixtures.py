"""Fixtures for a site in this process, with the toy model as its shipped model."""

from contextlib import ExitStack
from uuid import uuid4

import pytest
from django.db.models.signals import post_migrate
from rest_framework.test import APIClient

from tests.ml.segment.toy_model import toy_model
from tests.webapp.material import labelled_zip, recording
from webapp.accounts.services import add_user, issue_token
from webapp.core.storage import copies
from webapp.jobs.models import QUEUES
from webapp.registry import services as registry
from workers import attempt, cleanup, lifecycle

__all__ = ["admin", "clip", "dataset", "member", "outsider", "site", "viewer"]
PASSWORD = "correct horse battery"

# Trocar uses none of Django's permissions, and making them again after each test takes longer than most tests.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


class Script(APIClient):
    """An API client for a new user, authenticated with a token."""

    def __init__(self, name, team, admin=False, role="member"):
        super().__init__()
        self.user = add_user(name, team, role="admin" if admin else role, password=PASSWORD)
        self.credentials(HTTP_AUTHORIZATION=f"Token {issue_token(self.user, 'Tests')[1]}")

    def call(self, path, **body):
        return self.post(f"/api/v1/{path}/", body, format="json")

    def read(self, path):
        return self.get(f"/api/v1/{path}/").json()

    def upload(self, path, field, *files, **fields):
        with ExitStack() as stack:
            return self.post(f"/api/v1/{path}/", {field: [stack.enter_context(f.open("rb")) for f in files], **fields})

    def case(self, *files, **fields):
        response = self.upload("cases", "video", *files, **fields)
        assert response.status_code == 201, response.content
        return response.json()

    def finished(self, job):
        work()
        return self.read(f"jobs/{job['id']}")


def work():
    """Run all queued jobs in this process."""
    for queue in QUEUES:
        while job := lifecycle.claim(queue, "test"):
            copies.evict(lambda _: True)  # on S3, the site and a worker share no local files
            attempt.run(job)
            cleanup.clean_up_attempt(job)
            copies.evict(lambda _: True)


@pytest.fixture(autouse=True)
def site(transactional_db, settings, tmp_path, monkeypatch):
    settings.FILES_DIR = tmp_path / "files"
    settings.S3_URL = settings.S3_URL and f"{settings.S3_URL}/{uuid4()}"
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "files" / "incoming"
    settings.FILE_UPLOAD_TEMP_DIR.mkdir(parents=True)
    shipped = toy_model(tmp_path / "shipped")
    monkeypatch.setattr(registry, "_default_bundle", lambda: shipped)


@pytest.fixture
def admin():
    return Script("ada", "theatre", admin=True)


@pytest.fixture
def member():
    return Script("max", "theatre")


@pytest.fixture
def viewer():
    return Script("vera", "theatre", role="viewer")


@pytest.fixture
def outsider():
    return Script("olga", "elsewhere", admin=True)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("clip") / "Jane Doe.mp4")


@pytest.fixture
def dataset(admin, tmp_path):
    """A dataset that has passed its check."""
    created = admin.upload("datasets", "archive", labelled_zip(tmp_path / "frames.zip")).json()
    assert admin.finished(created["job"])["error"] is None
    return admin.read(f"datasets/{created['id']}")
