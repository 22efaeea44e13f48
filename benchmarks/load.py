"""Load-tests a temporary site. docs/care.md has the figures.

python benchmarks/load.py browse VIDEO     10,000 cases, and 50 people browsing while VIDEO is analysed
python benchmarks/load.py workers VIDEO    one worker against two, on Linux
"""

import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import urllib3

from trocar import Client, ClientError
from trocar.data_folder import open_site

FEW_CASES = 100
PLAYED_BYTES = 2**21
VISITS = {  # weight of each kind of visit, and the paths that it requests
    "Cases": (4, ["/?page={page}"]),
    "Search": (2, ["/?search={number}"]),
    "Filter": (2, ["/?tag=study+{digit}&finding=unreviewed&ordering=-duration"]),
    "A case": (6, ["/cases/{case}/", "/api/v1/cases/{case}/timeline/", "/api/v1/jobs/{job}/files/overlay.mp4"]),
    "Jobs": (1, ["/jobs/"]),
    "API list": (1, ["/api/v1/cases/?page={digit}"]),
}


class Visit(NamedTuple):
    name: str
    seconds: float
    statuses: list[int]


video_argument = click.argument("video", type=click.Path(exists=True, dir_okay=False))


@click.group()
@click.pass_context
def main(context: click.Context) -> None:
    for name in [name for name in os.environ if name.startswith(("TROCAR_", "DATABASE_URL", "REDIS_URL"))]:
        del os.environ[name]  # never fill a real site with benchmark data
    open_site(Path(context.with_resource(tempfile.TemporaryDirectory())))


@main.command()
@video_argument
@click.option("--cases", default=10_000)
@click.option("--people", default=50)
@click.option("--pause", default=10.0, help="The mean seconds between one person's visits.")
@click.option("--seconds", default=60.0)
def browse(video: str, cases: int, people: int, pause: float, seconds: float) -> None:
    """Measure response times and query counts while simulated users browse the site."""
    from load_material import add_copies, log_in, measure_visit

    with start_site() as (site, url), ThreadPoolExecutor(people) as pool:
        first = site.jobs.wait(site.cases.upload(video))
        ids = add_copies(first["id"], FEW_CASES)
        few = {name: measure_visit(scenario_urls(name, ids[:FEW_CASES])) for name in VISITS}
        ids += add_copies(first["id"], cases - FEW_CASES - 1)
        many = {name: measure_visit(scenario_urls(name, ids[:FEW_CASES])) for name in VISITS}

        cookies, end = [log_in(f"person-{n}") for n in range(people)], time.monotonic() + seconds
        visits = pool.map(partial(run_user, url, ids, pause, end), cookies, range(people))
        analyses = [site.cases.analyse(first["case"] or "", force=True)]
        while time.monotonic() < end:  # keep one analysis running and one queued
            analyses.append(site.cases.analyse(first["case"] or "", force=True))
            while time.monotonic() < end and site.jobs.get(analyses[-2])["state"] in ("queued", "running"):
                time.sleep(1)
        done = [visit for own in visits for visit in own]
        states = [site.jobs.get(job)["state"] for job in analyses]

    click.echo(
        f"| Visit | Count | Median (ms) | 95 % | Slowest | CPU (ms) | Queries, {FEW_CASES} and {cases:,} cases |"
    )
    click.echo("| --- " * 7 + "|")
    for name in VISITS:
        times = [1000 * visit.seconds for visit in done if visit.name == name]
        figures = [len(times), *np.percentile(times or [np.nan], [50, 95, 100]), 1000 * many[name].cpu_s]
        cells = " | ".join(f"{figure:,.0f}" for figure in figures)
        click.echo(f"| {name} | {cells} | {few[name].queries}, {many[name].queries} |")
    statuses = [status for visit in done for status in visit.statuses]
    errors = Counter(status for status in statuses if status >= 400)
    click.echo(f"\n{len(statuses):,} requests, {len(statuses) / seconds:.0f} a second, errors: {dict(errors) or 0}")
    click.echo(f"{states.count('succeeded')} analyses succeeded meanwhile, and {states.count('failed')} failed.")
    queries_grew = any(many[name].queries > few[name].queries for name in VISITS)
    raise SystemExit(bool(errors) or "failed" in states or queries_grew)


@main.command()
@video_argument
@click.option("--jobs", default=4)
def workers(video: str, jobs: int) -> None:
    """Compare the time that one worker and two workers take to run the same analyses."""
    cores = sorted(os.sched_getaffinity(0))
    halves = cores[: len(cores) // 2], cores[len(cores) // 2 :][: len(cores) // 2]
    setups = {"One, on half the cores": halves[:1], "Two, on half each": halves, "One, on all": [cores]}
    click.echo(f"| Workers | {jobs} analyses (s) | Speed |\n| --- | --- | --- |")
    with start_site("--no-worker") as (site, _):
        case, seconds = site.jobs.cancel(site.cases.upload(video))["case"] or "", []
        for name, shares in setups.items():
            with ExitStack() as stack:
                for share in shares:
                    stack.enter_context(run_trocar("worker", before=partial(os.sched_setaffinity, 0, share)))
                while len(list(site.pages("workers/"))) < len(shares):
                    time.sleep(0.2)
                started = time.monotonic()
                for job in [site.cases.analyse(case, force=True) for _ in range(jobs)]:
                    site.jobs.wait(job)
                seconds.append(time.monotonic() - started)
            click.echo(f"| {name} | {seconds[-1]:.0f} | {seconds[0] / seconds[-1]:.2f} |")


def scenario_urls(name: str, ids: list[tuple[str, str]], rng: random.Random | None = None) -> list[str]:
    rng = rng or random.Random(0)
    case, job = rng.choice(ids)
    numbers = {"page": rng.randint(1, len(ids) // 50), "number": rng.randrange(len(ids))}
    digit = rng.randint(1, min(9, len(ids) // 100))
    return [path.format(case=case, job=job, digit=digit, **numbers) for path in VISITS[name][1]]


def run_user(url: str, ids: list[tuple[str, str]], pause: float, end: float, cookie: str, seed: int) -> list[Visit]:
    http = urllib3.PoolManager(retries=False, headers={"Cookie": cookie, "Range": f"bytes=0-{PLAYED_BYTES - 1}"})
    rng, visits = random.Random(seed), []
    while time.monotonic() + (wait := pause * rng.expovariate(1)) < end:
        time.sleep(wait)
        [name] = rng.choices(list(VISITS), [weight for weight, _ in VISITS.values()])
        started = time.monotonic()
        statuses = [http.request("GET", url + path).status for path in scenario_urls(name, ids, rng)]
        visits.append(Visit(name, time.monotonic() - started, statuses))
    return visits


@contextmanager
def start_site(*options: str) -> Iterator[tuple[Client, str]]:
    from load_material import create_admin_token

    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    site = Client(url := f"http://127.0.0.1:{port}", create_admin_token())
    with run_trocar("serve", "--port", str(port), *options) as server:
        while server.poll() is None:
            with suppress(ClientError):
                site.call("GET", "/healthz")
                break
            time.sleep(0.2)
        yield site, url


@contextmanager
def run_trocar(*arguments: str, before: Callable[[], None] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "trocar", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=before) as process:
        try:
            yield process
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
