import json
import shutil
import stat
from uuid import uuid4

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from ml.errors import BadInput
from ml.progress import no_progress
from tests.webapp.fixtures import Script, work
from tests.webapp.material import recording
from webapp.accounts.models import Team
from webapp.cases.models import Case, Part
from webapp.core import storage
from webapp.jobs.models import Job, Worker
from webapp.ops import inventory
from webapp.ops.backups import rows
from webapp.ops.backups.create import back_up
from webapp.ops.backups.restore import restore


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def empty_the_site(settings, tmp_path):
    def empty():
        call_command("flush", interactive=False, verbosity=0)
        settings.FILES_DIR = tmp_path / "new"
        settings.S3_URL = settings.S3_URL and f"{settings.S3_URL}-new"
        settings.FILE_UPLOAD_TEMP_DIR = settings.FILES_DIR / "incoming"
        settings.FILE_UPLOAD_TEMP_DIR.mkdir(parents=True)

    return empty


def all_rows():
    return {name: list(model._base_manager.order_by("pk").values()) for name, model in rows.get_tables(apps).items()}


def needed_files():
    return {inventory.get_key(path): storage.read(path) for path in inventory.list_required()}


def rows_in(folder, model):
    return [json.loads(line) for line in (folder / "rows" / f"{model._meta.db_table}.jsonl").open()]


def files_in(folder):
    return {path.relative_to(folder / "files").as_posix() for path in (folder / "files").rglob("*") if path.is_file()}


def once(action):
    """Return a progress callback that runs `action` once, after the first file has been copied."""
    waiting = [action]
    return lambda _: waiting and waiting.pop()()


def test_a_restored_site_has_every_row_and_file(admin, outsider, dataset, folder, empty_the_site, tmp_path):
    video = recording(tmp_path / "Jane Doe.mp4", seconds=5, bleeds_from=1)
    case = admin.case(video, name='=Zoë "1"\n\u2028', tags=["ü"])
    work()
    assert admin.call("reviews", analysis=case["job"]["id"], episode=1, verdict="rejected").status_code == 201
    admin.call("offers", case=case["id"], count=1)
    work()
    outsider.case(video)
    before = all_rows(), needed_files()
    assert {name.split("/")[0] for name in before[1]} == {"cases", "jobs", "datasets", "models", "frames"}

    back_up(folder, no_progress)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*") if path.is_file()} == {0o600}
    empty_the_site()
    restore(folder, no_progress)

    assert (all_rows(), needed_files()) == before
    assert admin.read(f"cases/{case['id']}/episodes")["results"][0]["verdict"] == "rejected"
    assert Script("new", "third").case(video)["id"]  # numbering goes on after the restored rows


def test_every_model_that_stores_files_is_in_the_inventory():
    """A backup would silently leave out the files of any other."""
    storing = {model._meta.label for model in apps.get_models() if {"path", "folder"} & set(dir(model))}
    assert storing - rows.EXCLUDED_MODELS == {
        *("cases.Case", "cases.Part", "jobs.Job", "datasets.Dataset"),
        *("registry.ModelVersion", "synthetic.Generator", "corrections.Frame"),
    }


def test_cases_added_or_deleted_during_a_backup_are_complete_or_absent(member, clip, folder):
    doomed = [member.case(clip)["id"] for _ in range(3)]

    def change():
        for pk in doomed:
            member.delete(f"/api/v1/cases/{pk}/")
        member.case(clip)

    backup = back_up(folder, once(change))
    assert [row["id"] for row in rows_in(folder, Case)] == [str(Case.objects.get().pk)] and not backup.lost
    assert files_in(folder) == set(needed_files())


def test_a_job_that_ends_during_a_backup_is_saved_in_its_earlier_state(member, clip, folder):
    member.case(clip)
    back_up(folder, once(work))
    assert Job.objects.get().state == "succeeded" and [row["state"] for row in rows_in(folder, Job)] == ["queued"]


@pytest.mark.parametrize("changing", [False, True])
def test_checkpoints_are_kept_unless_they_change_while_they_are_read(member, clip, folder, monkeypatch, changing):
    job = Job.objects.get(pk=member.case(clip)["job"]["id"])
    storage.write(checkpoint := job.work_folder / "12:30 frame", b"step 1")
    read = storage.open_file

    def read_as_the_job_writes(path):
        if changing and path == checkpoint:
            storage.write(job.work_folder / "curves", b"step 2")
        return read(path)

    monkeypatch.setattr(storage, "open_file", read_as_the_job_writes)
    contents = back_up(folder, no_progress).contents
    name = inventory.get_key(checkpoint)
    assert (name in files_in(folder)) == (f"files/{name}" in contents) == (not changing)


def test_a_file_that_the_site_has_lost_is_named_and_the_rest_is_saved(member, clip, folder):
    member.case(clip), member.case(clip)
    lost, kept = (part.path for part in Part.objects.all())
    storage.remove(lost)
    assert back_up(folder, no_progress).lost == [inventory.get_key(lost)]
    assert inventory.get_key(kept) in files_in(folder)


def test_a_backup_never_overwrites_and_leaves_nothing_if_it_fails(member, clip, folder, settings, monkeypatch):
    member.case(clip)
    with pytest.raises(ZeroDivisionError):
        back_up(folder, lambda _: 1 / 0)
    assert not list(folder.iterdir())
    with monkeypatch.context() as full, pytest.raises(BadInput, match="are needed there"):
        full.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(1, 1, 0))
        back_up(folder, no_progress)
    back_up(folder, no_progress)
    for refused, cause in ((folder, "not empty"), (settings.FILES_DIR / "backup", "among the files")):
        with pytest.raises(BadInput, match=cause):
            back_up(refused, no_progress)
    assert (folder / "manifest.json").exists()


def edit_manifest(folder, **keys):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def flip_a_bit(path):
    content = path.read_bytes()
    path.write_bytes(content[:-2] + bytes([content[-2] ^ 1]) + content[-1:])


ENTRY = {"size": 0, "sha256": ""}
DAMAGE = {
    "part-0 has changed": lambda folder: flip_a_bit(next(folder.rglob("part-0"))),
    "cases_case.jsonl has changed": lambda folder: flip_a_bit(folder / "rows" / "cases_case.jsonl"),
    "part-0 is missing": lambda folder: next(folder.rglob("part-0")).unlink(),
    "was not finished": lambda folder: (folder / "manifest.json").unlink(),
    "damaged: manifest.json: Invalid JSON": lambda folder: (folder / "manifest.json").write_text('{"format": 1, "rel'),
    "damaged: manifest.json: contents": lambda folder: edit_manifest(folder, contents={"files/../state/x": ENTRY}),
    r"newer release \(9.0\)": lambda folder: edit_manifest(folder, release="9.0", migrations=[["cases", "9999_later"]]),
    "newer release": lambda folder: edit_manifest(folder, format=2, contents=None),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_or_newer_backup_is_refused_before_anything_is_written(member, clip, folder, empty_the_site, message):
    member.case(clip)
    back_up(folder, no_progress)
    empty_the_site()
    DAMAGE[message](folder)
    with pytest.raises(BadInput, match=message):
        restore(folder, no_progress)
    assert not Team.objects.exists() and not list(inventory.list_stored_files())


def test_restore_needs_an_empty_and_stopped_site(member, clip, folder, empty_the_site, settings):
    member.case(clip)
    back_up(folder, no_progress)
    with pytest.raises(BadInput, match="This site is not empty"):
        restore(folder, no_progress)
    assert Case.objects.exists()

    empty_the_site()
    storage.write(theirs := settings.FILES_DIR / "cases" / str(uuid4()) / "part-0", b"another site's")
    with pytest.raises(BadInput, match="file store is not empty"):
        restore(folder, no_progress)
    storage.remove(theirs)

    Worker.objects.create(name="busy", started_at=timezone.now(), last_seen=timezone.now())
    with pytest.raises(BadInput, match="This site is running"):
        restore(folder, no_progress)


def test_an_interrupted_restore_can_be_run_again(member, clip, folder, empty_the_site):
    member.case(clip)
    files = needed_files()
    back_up(folder, no_progress)
    empty_the_site()
    with pytest.raises(ZeroDivisionError):
        restore(folder, lambda _: any(inventory.list_stored_files()) and 1 / 0)
    assert not Team.objects.exists()
    restore(folder, no_progress)
    assert needed_files() == files


def test_a_newer_site_is_neither_backed_up_nor_restored_on(folder):
    back_up(folder, no_progress)
    (recorder := MigrationRecorder(connection)).record_applied("later", "0001_initial")
    try:
        for command, where in ((back_up, folder.with_name("other")), (restore, folder)):
            with pytest.raises(BadInput, match="data is from a newer release"):
                command(where, no_progress)
    finally:
        recorder.record_unapplied("later", "0001_initial")
