"""The checks that run after the last fault. Each yields a message for every problem that it finds."""

import csv
import hashlib
import io
import json
import re
import tempfile
import time
import zipfile
from collections import Counter, defaultdict
from datetime import timedelta

from django.conf import settings
from django.db import connection

from tests.trocar.served import until
from webapp.cases.models import Case, Part
from webapp.core import storage
from webapp.core.storage.folder import Folder
from webapp.datasets.models import Dataset
from webapp.jobs.models import ACTIVE, Job, LogLine, State
from webapp.ops import inventory
from webapp.registry.models import ModelVersion
from webapp.synthetic.models import Generator
from webapp.tus.models import Upload
from webapp.tus.tasks import clear_abandoned_uploads
from workers import attempt, cleanup, crashes

ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
TIMING = re.compile(r'(?<=ms_per_frame": )[^,}]+')  # of an evaluation
CLEAR_ERRORS = (
    attempt.DISK_FULL,
    crashes.KEPT_CRASHING,
    crashes.error_message("", crashes.EXIT_OUTAGE),
    "The system killed the job",
)
EXPECTED_REFUSALS = {"no answer", 503, 507}
JOBS_TIMEOUT_S = 1800
NO_GRACE = timedelta(seconds=-5)


def record_endings():
    """Install a trigger that records each time that a job ends, or is resumed after it ended."""
    with connection.cursor() as cursor:
        cursor.execute("""
            CREATE TABLE endings (step serial, job uuid, state text);
            CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN INSERT INTO endings (job, state) VALUES (NEW.id, NEW.state); RETURN NEW; END';
            CREATE TRIGGER ending AFTER UPDATE OF state ON jobs_job FOR EACH ROW
                WHEN (NEW.finished_at IS NOT NULL OR OLD.finished_at IS NOT NULL) EXECUTE FUNCTION note_ending();
        """)


def wait_for_jobs():
    deadline = time.monotonic() + JOBS_TIMEOUT_S
    while Job.objects.filter(state__in=ACTIVE).exists() or Job.objects.exclude(assists=None).exists():
        assert time.monotonic() < deadline, "some jobs never ended"
        time.sleep(1)


def resume_failed_jobs(load):
    """Resume the failed jobs and wait for them. Return the count of each error message, and the jobs' ids."""
    failed = list(Job.objects.filter(state=State.FAILED).exclude(pk__in=load.crashing))
    for job in failed:
        load.resume(job)
    wait_for_jobs()
    return Counter(job.error for job in failed), {job.pk for job in failed}


def summary(load):
    again = Counter(line.text for line in LogLine.objects.filter(text__endswith="Queued again."))
    return (
        f"Jobs: {dict(Counter(Job.objects.values_list('kind', flat=True)))}, {Job.objects.count()} in all, "
        f"{Job.objects.filter(attempt__gt=1).exclude(pk__in=load.crashing).count()} of them disturbed, "
        f"besides {len(load.crashing)} that always crash\nInterrupted attempts: {dict(again)}\n"
        f"Uploads accepted: {len(load.cases) + len(load.datasets)}. Requests refused: {dict(load.refused)}"
    )


def unclear_errors(errors):
    return [f"a misleading error: {error}" for error in errors if not error.startswith(CLEAR_ERRORS)]


def wrong_endings(load, resumed):
    steps = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute("SELECT job, state FROM endings ORDER BY step")
        for pk, state in cursor:
            steps[pk].append(state)
    jobs = list(Job.objects.all())
    for pk in load.jobs - {str(job.pk) for job in jobs}:
        yield f"job {pk} was accepted, and is gone"
    for job in jobs:
        expected = ["failed"] if job.pk in load.crashing else ["failed", "queued"] * (job.pk in resumed) + ["succeeded"]
        if steps[job.pk] != expected:
            yield f"{job.kind} job {job.pk} ended as {steps[job.pk]}: {job.error}"
        if job.pk in load.crashing and (
            job.attempt > 2 * crashes.MAX_CRASHES or not job.error.startswith(CLEAR_ERRORS)
        ):
            yield f"job {job.pk}, which always crashes, took {job.attempt} attempts: {job.error}"
    named = {match[0] for job in jobs for match in ID.finditer(json.dumps(job.result))}
    for row in [*Dataset.objects.exclude(file_name="frames.zip"), *Generator.objects.all()]:
        if str(row.pk) not in named:
            yield f"{row._meta.verbose_name} {row.pk} is not in any job's result"
    if unexpected := load.refused.keys() - EXPECTED_REFUSALS:
        yield f"requests were answered with {unexpected}"


def collect_results():
    known = defaultdict(list)
    for job in Job.objects.filter(state=State.SUCCEEDED):
        known[job.kind].append(_fingerprint(job))
    return known


def wrong_results(undisturbed):
    for job in Job.objects.filter(state=State.SUCCEEDED):
        if (found := _fingerprint(job)) not in undisturbed[job.kind]:
            differences = (
                [name for name in found | each if found.get(name) != each.get(name)] for each in undisturbed[job.kind]
            )
            yield f"{job.kind} job {job.pk}, of {job.attempt} attempts, differs in {min(differences, key=len)}"


def damaged_uploads(load):
    for pk, content in load.cases.items():
        if [storage.read(part.path) for part in Part.objects.filter(case=pk)] != [content]:
            yield f"case {pk} is not what was uploaded"
    for pk, content in load.datasets.items():
        if storage.read(Dataset.objects.get(pk=pk).archive) != content:
            yield f"dataset {pk} is not what was uploaded"
    for case in Case.objects.exclude(pk__in=load.cases):  # the response to its upload was lost
        if not case.job or storage.read(case.parts.get().path) not in load.sent:
            yield f"case {case.pk} is incomplete"


def stray_processes(cluster):
    until(lambda: not any(worker.children() for worker in cluster.workers))
    wanted = {member.process for member in cluster.members} | set(cluster.site.children())
    for process in set(cluster.processes()) - wanted:
        yield f"a stray process: {process.cmdline()}"
    for member in cluster.members:
        if member.process.poll() is not None:
            yield f"{member.name} ended by itself"
        member.stop()
    time.sleep(1)
    for process in cluster.processes():
        yield f"a process outlived the cluster: {process.cmdline()}"


def stray_files(cluster):
    """Run the cleanup tasks without their grace period, then report missing and stray files."""
    tempfile.tempdir = str(cluster.scratch)
    storage.sweep(NO_GRACE)
    cleanup.clean_up_abandoned_attempts(NO_GRACE)
    clear_abandoned_uploads()
    stored, needed = {file.path for file in storage.walk(settings.FILES_DIR)}, inventory.list_required().keys()
    for path in needed - stored:
        yield f"a missing file: {inventory.get_key(path)}"
    unfinished = {upload.path for upload in Upload.objects.all()}
    datasets = {dataset.folder for dataset in Dataset.objects.all()}  # with what was made of their archives
    for path in stored - needed - unfinished:
        if datasets.isdisjoint(path.parents) or any(part.startswith(".") for part in path.parts):
            yield f"a stray file: {inventory.get_key(path)}"
    for file in [*Folder().walk(cluster.scratch), *Folder().walk(settings.FILE_UPLOAD_TEMP_DIR)]:
        yield f"a stray scratch file: {file.path}"


def _fingerprint(job):
    """Return a job's result and the contents of its files, datasets and models, without ids and timings."""
    result = {name: value for name, value in (job.result or {}).items() if name != "version"}
    found = {"result": ID.sub("ID", TIMING.sub("", json.dumps(result, sort_keys=True)))}
    for name, path in job.files.items():
        if name.endswith(".csv"):
            rows = csv.DictReader(storage.read(path).decode().splitlines())
            found[name] = [{column: cell for column, cell in row.items() if column != "seconds"} for row in rows]
        else:
            found[name] = _digest(storage.read(path)) if name.endswith((".mp4", ".jpg")) else None
    made = {"dataset": Dataset, "renders": Dataset, "model": ModelVersion, "generator": Generator}
    for field in made.keys() & result.keys():
        row = made[field].objects.get(pk=result[field])
        with zipfile.ZipFile(io.BytesIO(storage.read(getattr(row, "archive", None) or row.path))) as archive:
            contents = [name for name in archive.namelist() if not name.endswith((".json", ".onnx"))]
            found |= {f"{field}/{name}": _digest(archive.read(name)) for name in contents}
    return found


def _digest(content):
    return hashlib.sha256(content).hexdigest()
