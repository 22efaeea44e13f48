"""docker-compose.yml as Compose reads it, and its commands and environment run as processes, with no Docker engine."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests import services
from tests.ml.segment.toy_model import toy_model
from tests.trocar.served import Served, all_exited, until
from tests.webapp.material import labelled_zip, recording

pytestmark = pytest.mark.skipif(
    not services.variables(), reason="needs the cluster's programs: run it under tests.services"
)

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "any/text@will:do", "TROCAR_SECRET_KEY": "k" * 50}
ENDLESS = """
name = "endless"
classes = ["instrument"]
network = { kind = "unet", width = 4 }
input = { width = 64, height = 64 }
training = { steps = 5000, batch = 2, checks = 1000 }
"""


def compose(variables):
    files = ["--file", ROOT / "docker-compose.yml", "--env-file", os.devnull]
    command = [services.program("docker-compose"), *files, "--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def described(**variables):
    run = compose(SECRETS | variables)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    run = compose(SECRETS | {secret: ""})
    assert run.returncode and secret in run.stderr


def test_only_the_site_is_published_and_every_service_is_watched():
    found = described()
    published = {name: [port["host_ip"] for port in each["ports"]] for name, each in found.items() if "ports" in each}
    assert published == {"site": ["127.0.0.1"]}
    assert all("healthcheck" in each and "restart" in each for each in found.values())
    assert {name: each["profiles"] for name, each in found.items() if "profiles" in each} == {"gpu-worker": ["gpu"]}
    ours = [found[name] for name in ("site", "worker", "gpu-worker")]
    assert all(each["environment"].items() >= ours[0]["environment"].items() for each in ours)
    assert all(each["volumes"] == ours[0]["volumes"] for each in ours)


def test_every_setting_can_be_given():
    read = set(re.findall(r'"(TROCAR_\w+)"', (ROOT / "webapp" / "settings.py").read_text("utf-8")))
    assert read - {"TROCAR_DEBUG"} <= described()["site"]["environment"].keys()


def test_the_image_is_given_all_that_the_wheel_needs():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert {f"!{package}" for package in wheel["packages"]} <= set((ROOT / ".dockerignore").read_text().split())


class Containers(Served):
    """Each service's own command, health check and environment. Only addresses and paths are this machine's."""

    def __init__(self, folder, stack, variables):
        super().__init__(folder)
        self._folder, self._stack, self._described = folder, stack, described(**variables)
        self._shares_a_volume = not variables
        database, broker = self._described["postgres"], self._described["redis"]
        user, password = (database["environment"][f"POSTGRES_{name}"] for name in ("USER", "PASSWORD"))
        self._postgres = stack.enter_context(services.Postgres(*database["command"][1:], login=(user, password)))
        self._redis = stack.enter_context(services.Redis(*broker["command"][1:]))

    def call(self, name, command, how=subprocess.run, **options):
        (own := self._folder / name).mkdir(exist_ok=True)
        here = {
            "postgres:5432": f"127.0.0.1:{self._postgres.port}",
            "redis:6379": f"127.0.0.1:{self._redis.port}",
            "0.0.0.0": "127.0.0.1",
            r"(?<!\d)8000(?!\d)": self.port,
            "/tmp/pulse": own / "pulse",
            "^/data": self.data if self._shares_a_volume else own / "data",
        }

        def translated(text):
            return re.sub("|".join(f"({old})" for old in here), lambda m: str([*here.values()][m.lastindex - 1]), text)

        given = self._described[name].get("environment", {})
        environment = {key: translated(value) for key, value in given.items() if value is not None}
        environment |= {"PATH": f"{Path(sys.executable).parent}:{services.SEARCHED}", "OMP_NUM_THREADS": "1"}
        return how([translated(word) for word in command], env=environment, cwd=own, **options)

    def is_healthy(self, name):
        form, *command = self._described[name]["healthcheck"]["test"]
        if name in (ports := {"postgres": self._postgres.port, "redis": self._redis.port}):
            command[1:1] = ["-p", str(ports[name])]
        command = ["sh", "-c", *command] if form == "CMD-SHELL" else command
        return self.call(name, command, capture_output=True).returncode == 0

    def up(self, *names):
        """All at once, on an empty database, as Compose starts them."""
        assert self.is_healthy("postgres") and self.is_healthy("redis") and not any(map(self.is_healthy, names))
        with self.log.open("a") as log:
            for name in names:
                process = self.call(name, self._described[name]["command"], psutil.Popen, stdout=log, stderr=log)
                self._stack.callback(self._down, process)
        for name in names:
            until(lambda name=name: self.is_healthy(name) or "Traceback" in self.log.read_text())
        added = self.call("site", ["trocar", "user", "add", "ada", "--admin", "--token"], capture_output=True)
        self.http.headers["Authorization"] = f"Token {added.stdout.decode().split()[-1]}"

    def start_without_the_database(self, name):
        self._postgres.stop()
        with self.log.open("a") as log:
            process = self.call(name, self._described[name]["command"], psutil.Popen, stdout=log, stderr=log)
        self._stack.callback(self._down, process)
        until(lambda: "the database cannot be opened" in self.log.read_text())
        self._postgres.start()
        return process

    def _down(self, process):
        family = process.children(recursive=True)
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 0 and "Traceback" not in self.log.read_text(), self.log.read_text()
        until(lambda: all_exited(family))

    def analysed_case(self, folder):
        toy_model(folder / "toy").write_zip(folder / "toy.zip")
        model = self.upload("models", "bundle", folder / "toy.zip")["id"]
        case = self.upload("cases", "video", recording(folder / "Jane Doe.mp4"), model=model)
        assert len(self.file(case["job"], "frames.csv").text.splitlines()) == 1 + 10
        assert "Jane" not in self.log.read_text()
        return case


def test_a_case_is_analysed_on_a_shared_volume(tmp_path):
    with ExitStack() as stack:
        (site := Containers(tmp_path, stack, {})).up("site", "worker", "gpu-worker")
        site.analysed_case(tmp_path)
        assert sorted(len(worker["queues"]) for worker in site.get("workers")["results"]) == [2, 5]


def test_a_worker_that_starts_while_the_database_is_away_waits_for_it(tmp_path):
    with ExitStack() as stack:
        worker = (site := Containers(tmp_path, stack, {})).start_without_the_database("worker")
        until(lambda: site.is_healthy("worker") or worker.poll() is not None)
        assert worker.poll() is None


def test_on_s3_with_no_shared_disk_training_shows_its_curves_and_holds_up_no_case(tmp_path):
    s3 = {name: value for name, value in services.variables().items() if name.startswith("TROCAR_S3")}
    with ExitStack() as stack:
        (site := Containers(tmp_path, stack, s3 | {"TROCAR_S3_URL": f"s3://trocar/{os.getpid()}"})).up("site", "worker")
        dataset = site.upload("datasets", "archive", labelled_zip(tmp_path / "frames.zip"))
        site.succeeded(dataset["job"])
        training = f"jobs/{site.post('trainings', json={'datasets': [dataset['id']], 'recipe': ENDLESS})['id']}"
        curves = until(lambda: site.get(training)["files"].get("curves.csv"))
        assert site.http.get(curves).text.startswith("step,")
        case = site.analysed_case(tmp_path)
        assert site.get(training)["state"] == "running"
        site.post(f"{training}/cancel")
        assert site.http.delete(f"{site.url}/api/v1/cases/{case['id']}/").ok
        until(lambda: not any(tmp_path.glob(f"*/data/copies/cases/{case['id']}")))
