import shutil
from datetime import timedelta
from itertools import chain
from uuid import uuid4

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from tests.webapp.fixtures import work
from webapp.cases.models import Part
from webapp.core import storage
from webapp.jobs.models import QUEUES, Job, Worker
from webapp.ops import doctor, inventory
from webapp.ops.releases import RELEASE


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(doctor, "SETTLE_S", 0)


def worker(name, queues=QUEUES, version=RELEASE, silent=timedelta()):
    seen = timezone.now() - silent
    Worker.objects.create(name=name, queues=queues, device="CPU", version=version, started_at=seen, last_seen=seen)


def problems(findings):
    found = [finding for finding in findings if finding.level != "ok"]
    assert all(finding.remedy for finding in found)
    return [f"{level}: {text}" for level, text, _ in found]


def test_a_healthy_site_has_no_fault(admin, clip, dataset, settings, monkeypatch):
    monkeypatch.setattr(doctor, "LOW_DISK_BYTES", 0)
    settings.FILES_DIR.chmod(0o700)
    admin.case(clip)
    work()
    admin.case(clip)
    worker("one")
    found = dict(doctor.run_checks())
    assert list(found) == ["Settings", "Disk", "Device", "Broker", "Database", "Workers", "Files"]
    assert all(found.values()) and not problems(chain(*found.values()))


def test_files_and_rows_are_compared_both_ways(member, clip, settings):
    cases = [member.case(clip) for _ in range(2)]
    work()
    missing, short = (Part.objects.get(case=case["id"]).path for case in cases)
    report = Job.objects.get(pk=cases[0]["job"]["id"]).files["report.pdf"]
    for path in (missing, report):
        storage.remove(path)
    storage.write(short, b"cut")
    storage.write(stray := settings.FILES_DIR / "cases" / str(uuid4()) / "part-0", b"nobody's")
    with storage.store_with_row(coming := settings.FILES_DIR / "cases" / str(uuid4())):
        storage.write(coming / "part-0", b"its row is about to be saved")
        found = problems(doctor.check_files())
    assert set(found) == {
        f"fault: The case {cases[0]['id']}: {inventory.get_key(missing)} is missing.",
        f"fault: The case {cases[1]['id']}: {inventory.get_key(short)} has 3 bytes, not {clip.stat().st_size:,}.",
        f"fault: The job {cases[0]['job']['id']}: {inventory.get_key(report)} is missing.",
        f"warning: No row owns {inventory.get_key(stray.parent)} (8\N{NO-BREAK SPACE}bytes).",
    }
    assert storage.exists(stray)


def test_workers_that_are_absent_silent_or_of_another_release(member, clip):
    assert problems(doctor.check_workers()) == ["warning: No worker is running, so no job starts."]
    member.case(clip)
    worker("asleep", silent=timedelta(minutes=5))
    worker("old", [queue for queue in QUEUES if queue != "analysis"], version="0.0.1")
    assert problems(doctor.check_workers()) == [
        "warning: asleep has been silent for 5\N{NO-BREAK SPACE}minutes.",
        f"fault: old runs Trocar 0.0.1, and this is {RELEASE}.",
        "fault: No worker serves the queue analysis, which has 1 waiting.",
    ]


def test_unsafe_settings_and_a_full_disk(settings, tmp_path, monkeypatch):
    settings.DEBUG, settings.PUBLIC_URL, settings.DATA_DIR = True, "http://trocar.example.org", tmp_path
    for folder in (tmp_path, settings.FILES_DIR):
        folder.chmod(0o755)
    debug, plain, readable = problems(doctor.check_settings())
    assert "Error pages" in debug and "unencrypted" in plain and str(settings.FILES_DIR) in readable
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(1, 1, 0))
    assert "uploads and jobs fail" in problems(doctor.check_disk())[-1]


def test_a_broken_broker_is_named(monkeypatch, tmp_path):
    (broken := tmp_path / "broker.sqlite3").write_text("This is not a database. " * 100)
    connect = doctor.celery.connection_for_write
    monkeypatch.setattr(doctor.celery, "connection_for_write", lambda: connect(f"sqla+sqlite:///{broken}"))
    assert "does not answer" in problems(doctor.check_broker())[0]


def test_data_of_another_release_is_not_checked():
    recorder = MigrationRecorder(connection)
    for change, undo, name, word in (
        (recorder.record_applied, recorder.record_unapplied, "9999_later", "newer"),
        (recorder.record_unapplied, recorder.record_applied, "0001_initial", "older"),
    ):
        change("cases", name)
        try:
            assert f"{word} release" in problems(doctor.check_database())[0]
        finally:
            undo("cases", name)
