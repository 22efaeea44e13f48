"""A real `trocar serve`, on loopback and a data folder of its own."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import requests

from tests.services import free_ports

TROCAR = [sys.executable, "-m", "trocar"]
TIMEOUT_S = 600  # a training runs at a low priority, so it is very slow on a busy machine


def until(check):
    """Poll until `check` returns a true value, and return that value."""
    deadline = time.monotonic() + TIMEOUT_S
    while not (found := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


def all_exited(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


class Served:
    def __init__(self, folder):
        [self.port] = free_ports(1)
        self.data, self.log, self.url = folder / "data", folder / "log", f"http://127.0.0.1:{self.port}"
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Connection"] = "close"  # the server may close an idle one just as it is used again

    def __enter__(self):
        with self.log.open("a") as log:
            command = [*TROCAR, "serve", "--port", str(self.port), "--data", self.data]
            self.process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        until(self.answers)
        return self

    def __exit__(self, *error):
        self.stop(signal.SIGINT)

    def answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(requests.ConnectionError):
            return self.url in self.log.read_text() and self.http.get(f"{self.url}/healthz").ok

    def stop(self, signal_number):
        """Send a signal to the main process only, and wait for it and all its descendants."""
        if self.process.poll() is None:
            descendants = self.process.children(recursive=True)
            self.process.send_signal(signal_number)
            self.process.wait(TIMEOUT_S)
            until(lambda: all_exited(descendants))

    def freeze(self, job, worker=None):
        """Suspend a job's process, so that the job cannot end before the test has acted, and return the process."""

        def find_process():
            for process in (worker or self.process).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if job["id"] in process.cmdline():
                        return process
            return None

        process = until(find_process)
        with closing(sqlite3.connect(self.data / "state" / "trocar.sqlite3", timeout=TIMEOUT_S)) as database:
            database.execute("BEGIN IMMEDIATE")  # a process suspended during a write would block the whole site
            process.suspend()
            until(lambda: process.status() == psutil.STATUS_STOPPED)
        return process

    def run(self, *args, **options):
        return subprocess.run(
            [*TROCAR, *map(str, args), "--data", self.data], capture_output=True, text=True, **options
        )

    def add_admin(self):
        self.token = self.run("user", "add", "ada", "--admin", "--token", check=True).stdout.splitlines()[-1]
        self.http.headers["Authorization"] = f"Token {self.token}"

    def get(self, path):
        return self.http.get(f"{self.url}/api/v1/{path}/").json()

    def post(self, path, **files_or_json):
        answer = self.http.post(f"{self.url}/api/v1/{path}/", **files_or_json)
        assert answer.ok, answer.text
        return answer.json()

    def upload(self, path, field, file, **data):
        return self.post(path, files={field: (file.name, file.read_bytes())}, data=data)

    def succeeded(self, job):
        until(lambda: self.get(f"jobs/{job['id']}")["finished_at"])
        job = self.get(f"jobs/{job['id']}")
        assert job["state"] == "succeeded", f"{job['error']}\n{self.log.read_text()}"
        return job

    def file(self, job, name):
        return self.http.get(self.succeeded(job)["files"][name])
