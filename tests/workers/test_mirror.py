"""Work folders on two machines that share only a bucket."""

import shutil

import pytest

from tests import services
from webapp.core import storage
from webapp.jobs.models import Job
from workers.mirror import Mirror

pytestmark = pytest.mark.skipif(not services.variables(), reason="needs S3: run it under tests.services")


@pytest.fixture
def work():
    (folder := Job().work_folder).mkdir(parents=True)
    return folder


def mirror(work, writer):
    return Mirror(work, writer, lambda name: True)


def write_files(work, **files):
    for name, text in files.items():
        (path := work / name.replace("_", "/").replace("DOT", ".")).parent.mkdir(exist_ok=True)
        path.write_text(text)


def pull_on_another_machine(work):
    shutil.rmtree(work)
    work.mkdir()
    mirror(work, "other").pull()
    return {path.relative_to(work).as_posix(): path.read_text() for path in work.rglob("*") if path.is_file()}


def test_the_latest_checkpoint_arrives_and_scratch_does_not(work):
    first = mirror(work, "first")
    for step in ("1", "22"):
        write_files(work, checkpoint=step, DOTscratch_half="x")
        first.push()
    assert pull_on_another_machine(work) == {"checkpoint": "22"}


def test_a_chunk_that_was_half_uploaded_is_not_taken(work, monkeypatch):
    def put(path):
        if path.name == "overlay":
            raise ConnectionError
        real(path)

    first, real = mirror(work, "first"), storage.put
    write_files(work, one_masks="1")
    first.push()
    write_files(work, two_masks="2", two_overlay="2")
    monkeypatch.setattr(storage, "put", put)
    with pytest.raises(ConnectionError):
        first.push()
    assert pull_on_another_machine(work) == {"one/masks": "1"}


def test_a_later_attempt_replaces_what_an_earlier_one_left_here(work):
    write_files(work, checkpoint="newer")
    mirror(work, "second").push()
    write_files(work, checkpoint="older")
    mirror(work, "third").pull(replace=True)
    assert (work / "checkpoint").read_text() == "newer"
