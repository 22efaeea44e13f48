"""The storage contract, tested on a folder and, under `tests.services`, on S3."""

import errno
import os
import random
import zipfile
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction

from webapp.cases.models import Case
from webapp.core import storage
from webapp.jobs.models import Job, Kind

CONTENT = random.Random(0).randbytes(300_000)


class Killed(BaseException):
    pass


@pytest.fixture
def folder(settings):
    return settings.FILES_DIR / "jobs" / str(uuid4())


def stored(folder):
    return sorted(file.path.relative_to(folder).as_posix() for file in storage.walk(folder))


def test_a_stored_file_is_read_in_every_way(folder, tmp_path):
    (source := tmp_path / "upload").write_bytes(CONTENT)
    storage.move_in(source, path := folder / "a b+ü%2F" / "file")
    assert not source.exists() and storage.exists(path) and storage.size(path) == len(CONTENT)
    assert storage.read(path) == storage.fetch(path).read_bytes() == CONTENT
    assert stored(folder) == ["a b+ü%2F/file"] and not storage.exists(path.parent)


def test_a_reader_seeks_as_a_file_does(folder):
    storage.write(folder / "file", CONTENT)
    choose = random.Random(1).randrange
    with storage.open_file(folder / "file") as file:
        for start, count in [(len(CONTENT), 5), *((choose(len(CONTENT)), choose(100_000)) for _ in range(20))]:
            file.seek(start)
            assert file.read(count) == CONTENT[start : start + count] and file.tell() <= len(CONTENT)


def test_one_member_is_read_from_a_stored_zip(folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("first", CONTENT)
        archive.writestr("second", b"picture")
    storage.move_in(tmp_path / "zip", folder / "zip")
    with storage.open_file(folder / "zip") as file:
        assert zipfile.ZipFile(file).read("second") == b"picture"


def test_a_fetch_follows_a_file_that_was_replaced_within_a_second(folder):
    for content in (b"one", b"two", b""):
        storage.write(folder / "deep" / "file", content)
        assert (storage.fetch(folder) / "deep" / "file").read_bytes() == content


@pytest.mark.parametrize("call", [storage.read, storage.size, storage.fetch, storage.open_file])
def test_a_missing_file_raises_file_not_found(folder, call):
    with pytest.raises(FileNotFoundError):
        call(folder / "nothing")


def test_removing_keeps_a_path_with_the_same_prefix(folder):
    for name in ("attempt-1/a", "attempt-1/b/c", "attempt-10/a", "file", "file2"):
        storage.write(folder / name, b"x")
    for name in ("attempt-1", "file", "nothing"):
        storage.remove(folder / name)
    assert stored(folder) == ["attempt-10/a", "file2"]


def test_a_kill_before_the_row_is_saved_leaves_files_that_are_swept_later(member, monkeypatch):
    saved, lost = (Case(team=member.user.team) for _ in range(2))
    with monkeypatch.context() as patched:
        patched.setattr(storage, "_clear_marker", lambda *_: None)
        for case in (saved, lost):
            with storage.store_with_row(case.folder):
                storage.write(case.folder / "part-0", b"video")
    saved.save()
    storage.sweep()
    assert stored(lost.folder) == ["part-0"] and storage.list_pending_paths() == {saved.folder, lost.folder}
    storage.sweep(max_age=timedelta(seconds=-5))
    assert (stored(saved.folder), stored(lost.folder), storage.list_pending_paths()) == (["part-0"], [], set())


def test_a_failure_keeps_the_files_only_if_the_row_was_saved(member):
    for save in (False, True):
        case = Case(team=member.user.team)
        with pytest.raises(Killed), storage.store_with_row(case.folder):
            storage.write(case.folder / "part-0", b"video")
            if save:
                case.save()
            raise Killed
        assert bool(stored(case.folder)) == save


def test_a_deletion_is_finished_after_a_kill_but_not_after_a_rollback(member, monkeypatch):
    job = Job.objects.create(team=member.user.team, kind=Kind.ANALYSIS)
    storage.write((folder := job.folder) / "frame", b"x")
    with pytest.raises(Killed), transaction.atomic():
        Job.objects.all().delete()
        raise Killed
    storage.sweep()
    assert stored(folder) == ["frame"]
    with monkeypatch.context() as patched:
        patched.setattr(storage, "_clear_marker", lambda *_: None)
        job.delete()
    storage.sweep()
    assert stored(folder) == [] and not storage.list_pending_paths()


def test_a_site_pointed_at_the_wrong_database_loses_no_file(folder):
    storage.write(folder / "result", b"x")
    if folder.exists():
        os.utime(folder / "result", (0, 0))
    storage.sweep(max_age=timedelta(seconds=-5))
    assert stored(folder) == ["result"]


def test_a_removal_that_fails_is_tried_again(member, monkeypatch):
    job = Job.objects.create(team=member.user.team, kind=Kind.ANALYSIS)
    for name in ("locked", "other"):
        storage.write((folder := job.folder) / name, b"x")
    storage.fetch(folder)
    unlink = os.unlink

    def unlink_unless_locked(path, **options):
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied")
        unlink(path, **options)

    with monkeypatch.context() as patched:
        patched.setattr(os, "unlink", unlink_unless_locked)
        job.delete()
        storage.sweep(max_age=timedelta(seconds=-5))
        assert not (folder / "other").exists() and storage.list_pending_paths() == {folder}
    storage.sweep()
    assert not folder.exists() and not stored(folder) and not storage.list_pending_paths()


def test_the_removal_of_an_output_is_finished_after_a_kill_but_not_after_a_rollback(member, monkeypatch):
    job = Job.objects.create(team=member.user.team, kind=Kind.EVALUATION, outputs=["scores", "deep/picture"])
    for name in job.outputs:
        storage.write(job.out_folder / name, b"x")
    with pytest.raises(Killed), transaction.atomic():
        storage.remove_outputs(Job.objects.get(), ["deep/picture"])
        raise Killed
    storage.sweep()
    assert stored(job.out_folder) == ["deep/picture", "scores"]
    with monkeypatch.context() as patched:
        patched.setattr(storage, "_clear_marker", lambda *_: None)
        storage.remove_outputs(job, ["deep/picture"])
    storage.sweep()
    assert stored(job.out_folder) == Job.objects.get().outputs == ["scores"] and not storage.list_pending_paths()
