import threading
from types import SimpleNamespace

import pytest

from tests.webapp.fixtures import *  # noqa: F403
from workers import node


@pytest.fixture
def submitted(monkeypatch):
    """Replace the Celery worker. Return the list of the ids of the jobs that it gives to its own pool."""
    job_ids = []
    monkeypatch.setattr(node, "worker", SimpleNamespace(hostname="test", options={}), raising=False)
    monkeypatch.setattr(node, "stopping", threading.Event())
    monkeypatch.setattr(node, "submit", lambda task, job_id: job_ids.append(job_id))
    return job_ids
