"""The processes of a cluster, on a small file system of their own."""

import os
import secrets
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import requests

from tests import services
from tests.trocar.served import TROCAR, until
from trocar.data_folder import open_site

SILENCE_S = 10  # instead of a minute; also the broker's visibility timeout
DISK_BYTES = 2**29
MARK = "TROCAR_FAULT_RUN"  # in the environment of every process that the cluster has started


class Member:
    """The site or a worker, restarted as Docker would."""

    def __init__(self, name, command, environment, log):
        self.name, self._command, self._environment, self._log = name, command, environment, log
        self.data, self.process = Path(environment["TROCAR_DATA"]), None

    def start(self):
        with self._log.open("a") as log:
            self.process = psutil.Popen([*TROCAR, *self._command], env=self._environment, stdout=log, stderr=log)

    def children(self):
        return self.process.children(recursive=True)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            with suppress(psutil.TimeoutExpired):
                self.process.wait(60)


class Cluster:
    def __init__(self, folder, workers, postgres, redis, environment, share):
        self.folder, self.disk, self.postgres, self.redis = folder, folder / "disk", postgres, redis
        self.scratch, [port] = folder / "tmp", services.free_ports(1)
        self.scratch.mkdir()
        self.url, self._mark = f"http://127.0.0.1:{port}", secrets.token_hex()
        environment = environment | {MARK: self._mark, "TMPDIR": str(self.scratch), "OMP_NUM_THREADS": "1"}

        def member(name, *command):
            data = {"TROCAR_DATA": str(self.disk / ("site" if share else name))}
            return Member(name, command, environment | data, folder / f"{name}.log")

        self.site = member("site", "serve", "--no-worker", "--port", str(port))
        self.workers = [member(f"worker-{n}", "worker") for n in range(workers)]
        self.members = [self.site, *self.workers]

    def site_answers(self):
        with suppress(requests.RequestException), requests.Session() as http:
            http.trust_env = False
            return http.get(f"{self.url}/healthz", timeout=30).ok

    def processes(self):
        """Return every live process that the cluster started, including orphans."""
        found = psutil.process_iter(["environ"])
        return [process for process in found if (process.info["environ"] or {}).get(MARK) == self._mark]

    def logs(self):
        return "\n".join(f"--- {log.stem}\n{log.read_text()}" for log in sorted(self.folder.glob("*.log")))

    def kill(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "trocar-faults", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def run_cluster(workers, s3):
    """Run a cluster during the block, and set up Django in this process so that it can read the rows and files."""
    for name in [name for name in os.environ if name.startswith("TROCAR_")]:
        del os.environ[name]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="faults-")))
        stack.enter_context(small_disk(folder / "disk"))
        kinds = [services.Postgres, services.Redis, services.S3][: 2 + s3]
        running = [stack.enter_context(kind()) for kind in kinds]
        for service in running:
            os.environ.update(service.environment)
        os.environ.update(TROCAR_SILENCE_S=str(SILENCE_S), TROCAR_SECRET_KEY=secrets.token_hex(32))
        cluster = Cluster(folder, workers, *running[:2], dict(os.environ), share=not s3)
        stack.callback(cluster.kill)
        open_site(cluster.site.data)
        for member in cluster.members:
            member.start()
        until(cluster.site_answers)
        yield cluster
