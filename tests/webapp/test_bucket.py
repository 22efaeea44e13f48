"""The S3 storage backend, tested against a real server."""

import errno
import hashlib
import os
import time
import tracemalloc
from datetime import timedelta
from uuid import uuid4

import pytest

from tests import services
from webapp.core import storage
from webapp.core.storage import StorageError, copies
from webapp.jobs.models import Job, Kind

pytestmark = pytest.mark.skipif(not services.variables(), reason="needs S3: run it under tests.services")
bucket = pytest.importorskip("webapp.core.storage.bucket")


@pytest.fixture
def job(member):
    return Job.objects.create(team=member.user.team, kind=Kind.ANALYSIS)


def test_listing_and_removing_go_past_one_page(job, monkeypatch):
    monkeypatch.setattr(bucket, "PAGE_SIZE", 3)
    for n in range(10):
        storage.write(job.folder / str(n % 2) / str(n), b"x")
    assert len(list(storage.walk(job.folder))) == 10
    storage.remove(job.folder)
    assert not list(storage.walk(job.folder))


def test_a_large_file_goes_both_ways_in_parts_and_flat_memory(job, tmp_path):
    with (tmp_path / "large").open("wb") as file:
        for n in range(256):
            file.write(bytes([n]) * 2**20)
    with (tmp_path / "large").open("rb") as file:
        sent = hashlib.file_digest(file, "md5").digest()
    tracemalloc.start()
    storage.move_in(tmp_path / "large", path := job.folder / "large")
    with storage.fetch(path).open("rb") as fetched, storage.open_file(path) as streamed:
        assert [hashlib.file_digest(file, "md5").digest() for file in (fetched, streamed)] == [sent, sent]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**27 and "-" in storage.get_backend().stat(path).version  # the ETag of a multipart upload
    job.delete()


def test_the_parts_of_a_killed_upload_are_dropped(job):
    client, at = storage.get_backend()._client, storage.get_backend()._bucket_and_key(job.folder / "video")
    client.upload_part(**at, UploadId=client.create_multipart_upload(**at)["UploadId"], PartNumber=1, Body=b"x")

    def unfinished():
        return len(client.list_multipart_uploads(Bucket=at["Bucket"], Prefix=at["Key"]).get("Uploads", ()))

    storage.sweep()
    assert unfinished() == 1
    storage.sweep(max_age=timedelta(seconds=-5))
    assert unfinished() == 0


def test_a_reader_never_mixes_two_versions(job):
    storage.write(path := job.folder / "preview", b"a" * 100)
    with storage.open_file(path) as file, pytest.raises(FileNotFoundError):
        storage.write(path, b"b" * 100)
        file.read()


def test_copies_are_evicted_when_unused_or_deleted_but_not_during_a_job(job, monkeypatch):
    storage.write(path := job.folder / "video", b"x")
    monkeypatch.setattr(copies, "UNUSED_S", 5)
    with copies.pin_used():
        os.utime(stamp := storage.fetch(path).with_name(copies.STAMP), (0, 0))
        while not stamp.stat().st_mtime:
            time.sleep(0.1)
        storage.sweep()
        assert path.exists()
    os.utime(stamp, (0, 0))
    storage.sweep()
    assert not job.folder.exists() and storage.fetch(path).exists()
    with monkeypatch.context() as on_another_machine:
        on_another_machine.setattr(storage, "_clear_marker", lambda *_: None)
        on_another_machine.setattr(storage, "write", lambda *_: None)
        job.delete()
    storage.sweep()
    assert not path.exists()


@pytest.mark.parametrize(
    ("setting", "value"), [("S3_SECRET", "wrong"), ("S3_URL", "s3://no-such-bucket"), ("S3_URL", "bucket")]
)
def test_a_refusal_is_not_reported_as_a_missing_file(job, settings, setting, value):
    setattr(settings, setting, value)
    with pytest.raises(StorageError):
        storage.fetch(job.folder / "video")


def test_a_full_store_is_a_full_disk():
    with pytest.raises(OSError) as raised, bucket._translate_errors():
        raise bucket.ClientError({"Error": {"Code": "QuotaExceeded"}}, "PutObject")
    assert raised.value.errno == errno.ENOSPC


def test_credentials_are_never_looked_for(settings, monkeypatch):
    assert storage.get_backend()._client._request_signer._credentials.method == "explicit"
    monkeypatch.delattr(bucket, "boto3")
    settings.S3_KEY_ID = settings.S3_SECRET = ""
    with pytest.raises(StorageError, match="TROCAR_S3_KEY_ID"):
        storage.get_backend()


@pytest.fixture
def versions(settings, monkeypatch):
    """Move the site to a versioned bucket. Return a function that lists its versions and delete markers by file."""
    client, name = storage.get_backend()._client, f"versioned-{uuid4().hex}"
    client.create_bucket(Bucket=name)
    client.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    settings.S3_URL = f"s3://{name}/site"
    monkeypatch.setattr(bucket, "PAGE_SIZE", 3)

    def versions():
        listed = client.list_object_versions(Bucket=name)
        keys = [item["Key"] for field in ("Versions", "DeleteMarkers") for item in listed.get(field, ())]
        return sorted(key.rpartition("/")[2] for key in keys if not key.endswith("/"))

    yield versions
    storage.get_backend()._delete_versions("", lambda _: True)
    client.delete_bucket(Bucket=name)


def test_a_versioned_bucket_keeps_no_version_of_what_is_deleted(versions, job):
    for name in ("video", "video", "video-2", "deep/a", "deep/a", "deep/b"):
        storage.write(job.folder / name, b"x")
    storage.remove(job.folder / "video")
    assert versions() == ["a", "a", "b", "video-2"]
    job.delete()
    assert versions() == []


def test_old_versions_are_removed_and_the_latest_stay(versions, job):
    for name, content in (("report", b"with a name"), ("report", b"without"), ("video", b"x")):
        storage.write(job.folder / name, content)
    bucket = storage.get_backend()
    bucket._client.delete_object(**bucket._bucket_and_key(job.folder / "video"))  # as 0.1.0 did
    storage.remove_old_versions()
    assert versions() == ["report"] and storage.read(job.folder / "report") == b"without"
