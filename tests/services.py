"""PostgreSQL, Redis and SeaweedFS's S3, on loopback and in a scratch folder.

    python -m tests.services pytest tests/webapp tests/workers

runs a command with the three, and the tests then use them in place of the embedded defaults.
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

VARIABLE = "TROCAR_TEST_SERVICES"  # holds the site's environment variables, as JSON
SEARCHED = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
START_TIMEOUT_S = 120


def variables():
    """Return the environment variables of the services that the tests run under, or {} if there are none."""
    return json.loads(os.environ.get(VARIABLE, "{}"))


def free_ports(count):
    return [_reserved_port() for _ in range(count)]


def _reserved_port():
    """Return a port left in TIME_WAIT: the system will not assign it for a minute, but a server can listen on it."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return server.getsockname()[1]


def program(name):
    """Return the path of an installed program, or exit."""
    return shutil.which(name, path=SEARCHED) or sys.exit(
        f"{name} is not installed: .ci/run shows signal_number to get it."
    )


class Service:
    stop_signal, user = signal.SIGKILL, None

    def __init__(self, *options):
        self.options = options

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="trocar-service-"))
        self.port, self.process = free_ports(1)[0], None
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.user)
        deadline = time.monotonic() + START_TIMEOUT_S
        while True:
            with suppress(Exception):
                return self.check_ready()
            assert self.process.poll() is None and time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.2)

    def stop(self, signal_number=None):
        if self.process:
            self.process.send_signal(signal_number or self.stop_signal)
            self.process.wait()


class Postgres(Service):
    stop_signal = signal.SIGQUIT  # like a crash: it recovers at its next start

    def __init__(self, *options, login=("trocar", None)):
        super().__init__(*options)
        self.name, self.password = login[0], login[1] or secrets.token_hex()

    def prepare(self):
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(self.password)
        login = ["--username", self.name, "--pwfile", "password", "--auth", "password"]
        command = [program("initdb"), "-D", "data", *login, "-E", "UTF8", "--no-sync"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)
        self.url = f"postgresql://{self.name}:{quote(self.password, safe='')}@127.0.0.1:{self.port}/"
        self.environment = {"DATABASE_URL": self.url + self.name}

    def command(self):
        where = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [program("postgres"), *where, "-c", "fsync=off", *self.options]

    def check_ready(self):
        import psycopg

        with psycopg.connect(f"{self.url}postgres", autocommit=True) as server:
            if not server.execute("SELECT FROM pg_database WHERE datname = %s", [self.name]).rowcount:
                server.execute(f"CREATE DATABASE {self.name}")


class Redis(Service):
    def prepare(self):
        import redis

        self.client = redis.Redis("127.0.0.1", self.port, retry=None)
        self.environment = {"REDIS_URL": f"redis://127.0.0.1:{self.port}/0"}

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), *self.options]

    def check_ready(self):
        self.client.ping()


class S3(Service):
    def prepare(self):
        self.keys = {"accessKey": "trocar", "secretKey": secrets.token_hex()}
        identity = {"name": "trocar", "credentials": [self.keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.environment = {
            "TROCAR_S3_URL": "s3://trocar",
            "TROCAR_S3_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "TROCAR_S3_KEY_ID": self.keys["accessKey"],
            "TROCAR_S3_SECRET": self.keys["secretKey"],
        }
        parts = [f"{part}.port{grpc}" for part in ("master", "volume", "filer") for grpc in ("", ".grpc")]
        self.ports = dict(zip([*parts, "s3.port.grpc"], free_ports(7), strict=True))

    def command(self):
        options = self.ports | {
            "master.telemetry": "false",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self.folder,
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": self.folder / "filer",
            "s3.localSocket": self.folder / "s3",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.config": "s3.json",
        }
        return [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    def check_ready(self):
        import boto3

        socket.create_connection(("127.0.0.1", self.port)).close()
        session = boto3.Session(*self.keys.values(), region_name="us-east-1")
        client = session.client("s3", endpoint_url=self.environment["TROCAR_S3_ENDPOINT"])
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket="trocar")
        client.put_object(Bucket="trocar", Key="probe", Body=bytes(2**16))  # its volumes are the last part to be ready
        client.delete_object(Bucket="trocar", Key="probe")


@contextmanager
def run_all():
    with Postgres() as postgres, Redis() as redis, S3() as s3:
        yield postgres.environment | redis.environment | s3.environment


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with run_all() as environment:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {VARIABLE: json.dumps(environment)}))
