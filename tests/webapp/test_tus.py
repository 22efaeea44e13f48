import errno
import hashlib
import io
import os
import random
import shutil
import tracemalloc
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.utils import timezone
from django.utils.http import parse_http_date

from ml.video.limits import MAX_BYTES
from tests.webapp.tus_client import BYTES, SPEAKS, create, offset_of, patch, uploaded
from webapp.analyses import services as cases
from webapp.cases.models import Case
from webapp.core import storage
from webapp.tus import disk_space, services
from webapp.tus.models import EXPIRY, Upload, get_uploads_folder
from webapp.tus.tasks import clear_abandoned_uploads

CONTENT = random.Random(0).randbytes(1000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Killed(BaseException):
    pass


class Connection(io.BytesIO):
    """A stream that returns `first`, then calls `then`, and then returns `rest`."""

    def __init__(self, first, then, rest=b""):
        super().__init__(first)
        self._then, self._rest = then, io.BytesIO(rest)

    def read(self, size=-1):
        if piece := super().read(size):
            return piece
        then, self._then = self._then, lambda: None
        then()
        return self._rest.read(size)


def lose_connection():
    raise ConnectionResetError


def files():
    return list(get_uploads_folder().glob("*"))


def age(by):
    Upload.objects.update(written_at=timezone.now() - by)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(services, "BLOCK_BYTES", 100)
    monkeypatch.setattr(services, "READ_BYTES", 30)


@pytest.fixture
def url(member):
    return create(member, len(CONTENT), filename="Żółć 1.mp4")["Location"]


@pytest.fixture
def free(monkeypatch):
    disk = SimpleNamespace(free=disk_space.MIN_FREE_BYTES + 1500)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk)
    return disk


def test_options_say_what_the_server_can_do(member):
    answer = member.options("/api/v1/uploads/", headers={"Tus-Resumable": "0.2.2"})
    assert (answer.status_code, answer["Tus-Version"], answer["Tus-Max-Size"]) == (204, "1.0.0", str(MAX_BYTES))
    assert answer["Tus-Extension"].split(",") == ["creation", "expiration", "termination"]


def test_an_upload_from_its_creation_to_its_termination(member):
    metadata = "filename YS5tcDQ=,own /w==,bare"
    made = member.post("/api/v1/uploads/", headers=SPEAKS | {"Upload-Length": "1000", "Upload-Metadata": metadata})
    assert (made.status_code, made["Tus-Resumable"]) == (201, "1.0.0")
    assert parse_http_date(made["Upload-Expires"]) == pytest.approx((timezone.now() + EXPIRY).timestamp(), abs=600)
    head = member.head(url := made["Location"], headers=SPEAKS)
    assert [head[f"Upload-{name}"] for name in ("Offset", "Length", "Metadata")] == ["0", "1000", metadata]
    assert "no-store" in head["Cache-Control"]

    for start, end in ((0, 70), (70, 70 + 930)):
        answer = patch(member, url, start, CONTENT[start:end])
        assert (answer.status_code, answer["Upload-Offset"], "Upload-Expires" in answer) == (204, str(end), True)
    assert member.get(url).json().items() >= {"name": "a.mp4", "offset": 1000, "sha256": SHA256}.items()

    assert member.delete(url, headers=SPEAKS).status_code == 204
    gone = member.head(url, headers=SPEAKS)
    assert (gone.status_code, gone["Tus-Resumable"], "Upload-Offset" in gone, files()) == (404, "1.0.0", False, [])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 400),
        *(({"Upload-Length": length}, 400) for length in ("-1", "1e3", "١٢", "")),
        ({"Upload-Length": str(MAX_BYTES + 1)}, 413),
        ({"Upload-Length": "1", "Tus-Resumable": "0.2.2"}, 412),
        *(
            ({"Upload-Length": "1", "Upload-Metadata": metadata}, 400)
            for metadata in (
                "a YQ==,a YQ==",
                "filename !",
                "filename YQ",
                "filename /w==",
                "filename AA==",
                "sha256 YQ==",
            )
        ),
        ({"Upload-Length": "1", "Upload-Metadata": "a " + "YWFh" * 1024}, 400),
    ],
)
def test_a_wrong_creation_makes_nothing(member, headers, status):
    answer = member.post("/api/v1/uploads/", headers=SPEAKS | headers)
    assert (answer.status_code, answer["Tus-Version"], Upload.objects.count()) == (status, "1.0.0", 0)
    assert answer.json()["detail"]


def test_a_wrong_patch_changes_nothing(member, url):
    patch(member, url, 0, CONTENT[:500])
    assert [patch(member, url, offset, b"x").status_code for offset in (0, 499, 501, 10**25, "x")] == [409] * 4 + [400]
    assert patch(member, url, 500, bytes(501)).status_code == 413
    assert member.generic("PATCH", url, b"x", "video/mp4", headers={"Upload-Offset": "500"}).status_code == 415
    assert (offset_of(member, url), files()[0].read_bytes()) == (500, CONTENT[:500])


def test_post_can_override_its_method(member, url):
    member.generic("POST", url, b"x", BYTES, headers={"X-HTTP-Method-Override": "PATCH", "Upload-Offset": "0"})
    assert member.get(url, headers={"X-HTTP-Method-Override": "DELETE"}).json()["offset"] == 1


def test_an_empty_file_is_complete_at_once(member):
    assert create(member, 0).json()["sha256"] == hashlib.sha256().hexdigest()


@pytest.mark.parametrize("seed", range(5))
def test_no_run_of_cuts_kills_and_restarts_changes_the_file(member, url, monkeypatch, seed):
    rng, fsync = random.Random(seed), os.fsync

    def sometimes_killed(file):
        if rng.random() < 0.15:
            raise Killed
        fsync(file)

    monkeypatch.setattr(os, "fsync", sometimes_killed)
    while (offset := offset_of(member, url)) < len(CONTENT):
        arrives = CONTENT[offset : offset + rng.randint(1, 300)]
        try:
            patch(member, url, offset, CONTENT[offset:], Connection(arrives, rng.choice([lose_connection, str])))
            assert offset_of(member, url) == offset + len(arrives)
        except Killed:
            services.prune_digests([])
    assert (files()[0].read_bytes(), member.get(url).json()["sha256"]) == (CONTENT, SHA256)


def test_a_later_request_takes_over_from_a_stalled_one(member, url):
    def go_on():
        offset = offset_of(member, url)
        assert patch(member, url, offset, CONTENT[offset:]).status_code == 204

    stalled = patch(member, url, 0, CONTENT, Connection(CONTENT[:250], go_on, bytes(750)))
    assert stalled.status_code == 409
    assert (files()[0].read_bytes(), member.get(url).json()["sha256"]) == (CONTENT, SHA256)


def test_an_upload_deleted_in_mid_request_leaves_no_file(member, url):
    answer = patch(member, url, 0, CONTENT, Connection(CONTENT[:250], lambda: member.delete(url), CONTENT[250:]))
    assert (answer.status_code, files()) == (409, [])


def test_a_file_with_the_wrong_checksum_is_dropped(member):
    url = create(member, 1000, sha256=SHA256.upper())["Location"]
    assert [one["url"] for one in member.get(f"/api/v1/uploads/?sha256={SHA256}").json()["results"]] == [url]
    assert (patch(member, url, 0, bytes(1000)).status_code, Upload.objects.count(), files()) == (460, 0, [])


def test_memory_does_not_grow_with_a_request(member, monkeypatch):
    monkeypatch.setattr(services, "BLOCK_BYTES", 2**20)
    monkeypatch.setattr(services, "READ_BYTES", 2**16)
    create(member, 2**25)
    with io.BytesIO(bytes(2**25)) as stream:
        tracemalloc.start()
        services.append(upload := Upload.objects.get(), 0, stream)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert upload.is_complete and peak < 2**22


def test_an_upload_reserves_space_only_as_it_sends(member, outsider, url, free):
    assert create(outsider, 1500).status_code == create(member, 1500).status_code == 201
    patch(member, url, 0, CONTENT[:2])
    assert "room for 1.3\N{NO-BREAK SPACE}KB" in create(outsider, 1301).json()["detail"]
    assert create(outsider, 1300).status_code == 201


def test_space_is_checked_for_all_parts_at_once(member, free):
    for total, status in ((1500, 201), (1501, 507)):
        headers = SPEAKS | {"Upload-Length": "10", "Trocar-Total-Length": str(total)}
        assert member.post("/api/v1/uploads/", headers=headers).status_code == status


def test_a_long_request_stops_before_it_fills_the_disk(member, url, free):
    connection = Connection(CONTENT[:240], lambda: setattr(free, "free", disk_space.MIN_FREE_BYTES - 1), CONTENT[240:])
    assert patch(member, url, 0, CONTENT, connection).status_code == 507
    assert offset_of(member, url) == 360


def test_space_is_reserved_for_other_uploads_until_they_are_idle(member, outsider, url, free, clip):
    patch(member, url, 0, CONTENT[:100])
    refused = create(outsider, 601)
    assert refused.status_code == 507 and "room for 600" in refused.json()["detail"]
    assert outsider.upload("cases", "video", clip).status_code == 507
    age(disk_space.RESERVATION_TIME + timedelta(minutes=1))
    assert patch(outsider, create(outsider, 1200)["Location"], 0, CONTENT[:100]).status_code == 204
    assert patch(member, url, 100, CONTENT[100:]).status_code == 507


def test_a_full_disk_loses_nothing(member, url, monkeypatch):
    def full(file):
        raise OSError(errno.ENOSPC, "full")

    patch(member, url, 0, CONTENT[:400])
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        assert patch(member, url, 400, CONTENT[400:]).status_code == 507
    patch(member, url, offset_of(member, url), CONTENT[400:])
    assert member.get(url).json()["sha256"] == SHA256


def test_abandoned_uploads_and_files_without_a_row_are_cleared(member, url, clip):
    patch(member, url, 0, CONTENT[:10])
    age(EXPIRY)
    assert member.head(url).status_code == 404
    fresh = uploaded(member, clip)
    (get_uploads_folder() / "0f6f1bb6-1111-4222-8333-444455556666").write_bytes(b"left by a kill")
    clear_abandoned_uploads()
    assert [file.name for file in files()] == [str(upload.pk) for upload in Upload.objects.all()] == [fresh]


def test_an_upload_whose_file_is_lost_is_gone(member, url):
    patch(member, url, 0, CONTENT[:10])
    files()[0].unlink()
    assert (member.head(url).status_code, Upload.objects.count()) == (404, 0)


def test_only_its_sender_can_access_an_upload(member, admin, outsider, clip):
    pk = uploaded(member, clip)
    for other in (admin, outsider):
        assert (other.head(f"/api/v1/uploads/{pk}/").status_code, other.read("uploads")["count"]) == (404, 0)
        assert "You have no upload" in other.call("cases", uploads=[pk]).json()["detail"]


@pytest.mark.parametrize("has_links", [True, False])
def test_uploads_become_a_case_once(member, clip, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", lambda *_: lose_connection())
    ids = [uploaded(member, clip), uploaded(member, clip)]
    case = member.call("cases", uploads=ids, name="Case 7", tags=["Chole"]).json()
    assert [part["sha256"] for part in case["parts"]] == [hashlib.sha256(clip.read_bytes()).hexdigest()] * 2
    assert (case["name"], case["tags"], files()) == ("Case 7", ["chole"], [])
    assert member.finished(case["job"])["result"]["duration_s"] == pytest.approx(2)
    assert (member.call("cases", uploads=ids).status_code, Case.objects.count()) == (400, 1)


def test_a_refused_case_keeps_its_uploads(member, clip, url, tmp_path, settings, monkeypatch):
    (tmp_path / "notes.mp4").write_text("minutes of the meeting")
    good, bad, unfinished = (
        uploaded(member, clip),
        uploaded(member, tmp_path / "notes.mp4"),
        member.get(url).json()["id"],
    )
    for other, cause in ((bad, "notes.mp4: it is not a video"), (unfinished, "only 0 of 1000"), (good, "twice")):
        assert cause in member.call("cases", uploads=[good, other]).json()["detail"]
    assert "at most 500" in member.call("cases", uploads=[good] * 501).json()["detail"]
    with monkeypatch.context() as late, pytest.raises(Killed):
        late.setattr(cases, "submit", lambda *_, **__: (_ for _ in ()).throw(Killed))
        member.call("cases", uploads=[good])
    assert (len(files()), list(storage.walk(settings.FILES_DIR / "cases"))) == (2, [])
    assert member.call("cases", uploads=[good]).status_code == 201
