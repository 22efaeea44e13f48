"""Workers started by Celery's own command line, and watched with its tools."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests import services
from tests.ml.segment.toy_model import toy_model
from tests.trocar.served import TIMEOUT_S, TROCAR, Served, all_exited, until
from tests.webapp.material import recording

CELERY = [sys.executable, "-m", "celery", "-A", "webapp"]
needs_redis = pytest.mark.skipif(not services.variables(), reason="needs Redis: run it under tests.services")


class Cluster(Served):
    """A site with no worker of its own, and one analysis."""

    def start(self, *command):
        with self.log.open("a") as log:
            self.started.append(psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log))
        return self.started[-1]

    def submit_case(self):
        return self.upload("cases", "video", recording(self.data.parent / "case.mp4"), model=self.model)["job"]

    def state(self, job):
        return self.get(f"jobs/{job['id']}")["state"]


@pytest.fixture
def start_site(tmp_path, monkeypatch):
    def start():
        site.add_admin()
        site.start(*TROCAR, "serve", "--no-worker", "--port", str(site.port))
        site.process = site.started[0]
        until(site.answers)
        toy_model(tmp_path / "toy").write_zip(tmp_path / "toy.zip")
        site.model = site.upload("models", "bundle", tmp_path / "toy.zip")["id"]
        return site

    (site := Cluster(tmp_path)).started = []
    monkeypatch.setenv("TROCAR_DATA", str(site.data))
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    yield start
    running = [process for process in site.started if process.poll() is None]
    for process in running:
        process.terminate()
    assert [process.wait(TIMEOUT_S) for process in running] == [0] * len(running)
    assert "Traceback" not in site.log.read_text()


@pytest.fixture
def redis(monkeypatch):
    with services.Redis() as server:
        monkeypatch.setenv("REDIS_URL", server.environment["REDIS_URL"])
        yield server


def active_tasks():
    answer = subprocess.run([*CELERY, "inspect", "active", "--json", "--timeout", "3"], capture_output=True, text=True)
    workers = json.loads(answer.stdout) if answer.returncode == 0 else {}
    return [(task["name"], *task["args"]) for tasks in workers.values() for task in tasks]


def test_a_stopped_celery_worker_requeues_its_job_and_the_next_worker_finishes_it(start_site):
    site = start_site()
    worker = site.start(*CELERY, "worker")
    child = site.freeze(job := site.submit_case(), worker)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(TIMEOUT_S) == 0 and all_exited([child]) and site.state(job) == "queued"
    site.start(*CELERY, "worker", "--queues", "analysis", "--loglevel", "info")
    site.start(*CELERY, "beat")
    assert site.succeeded(job)["attempt"] == 2
    until(lambda: [row["queues"] for row in site.get("workers")["results"]] == [["analysis"]])


@needs_redis
def test_inspect_active_lists_a_running_analysis_with_its_job_id(redis, start_site):
    """The first job is started by its message. The second has to wait, so the worker starts it from the database."""
    site = start_site()
    worker = site.start(*TROCAR, "worker")
    until(lambda: subprocess.run([*CELERY, "inspect", "ping"], capture_output=True).returncode == 0)
    child = site.freeze(first := site.submit_case(), worker)
    second = site.submit_case()
    until(lambda: ("trocar.run_job", first["id"]) in active_tasks())
    assert site.state(second) == "queued"
    child.resume()
    child = site.freeze(second, worker)
    until(lambda: ("trocar.run_job", second["id"]) in active_tasks())
    child.resume()
    assert [site.succeeded(job)["attempt"] for job in (first, second)] == [1, 1]


@needs_redis
def test_jobs_run_while_redis_is_down(redis, start_site):
    redis.stop()
    site = start_site()
    site.start(*TROCAR, "worker")
    site.succeeded(site.submit_case())


def test_a_pool_that_would_block_the_periodic_tasks_is_refused(tmp_path):
    environment = os.environ | {"TROCAR_DATA": str(tmp_path), "DJANGO_SETTINGS_MODULE": "webapp.settings"}
    command = [*CELERY, "worker", "--concurrency", "2"]
    refused = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert refused.returncode and "more threads than the worker has queues" in refused.stderr
