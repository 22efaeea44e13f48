"""A data folder on a full or a read-only disk. The test mounts a small file system, which takes root."""

import errno
import subprocess

import pytest

from tests.trocar.served import Served, until
from tests.webapp.material import recording

DISK_BYTES = 400 * 2**20


@pytest.fixture
def site(tmp_path):
    """A stopped site with two cases, whose data folder is a file system of its own."""
    site = Served(tmp_path)
    site.data.mkdir()
    if subprocess.run(f"mount -t tmpfs -o size={DISK_BYTES},mode=700 trocar '{site.data}'", shell=True).returncode:
        pytest.skip("needs the right to mount a file system")
    try:
        site.add_admin()
        with site:
            for name in ("first", "second"):
                site.succeeded(site.upload("cases", "video", recording(tmp_path / f"{name}.mp4"), quick=True)["job"])
        yield site
    finally:
        subprocess.run(["umount", "--lazy", site.data], check=True)


def fill(site):
    with pytest.raises(OSError) as raised, (site.data / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    assert raised.value.errno == errno.ENOSPC


def test_backup_and_deletion_work_on_a_read_only_or_full_disk(site, tmp_path):
    subprocess.run(["mount", "-o", "remount,ro", site.data], check=True)
    assert "Backed up" in site.run("backup", tmp_path / "read-only", check=True).stdout
    assert len((tmp_path / "read-only" / "rows" / "cases_case.jsonl").read_text().splitlines()) == 2
    report = site.run("doctor")
    assert "cannot be written" in report.stdout and "every row has its files" in report.stdout, report.stderr
    assert "damaged" not in report.stdout and "Traceback" not in report.stderr

    subprocess.run(["mount", "-o", "remount,rw", site.data], check=True)
    fill(site)
    assert "Backed up" in site.run("backup", tmp_path / "backup", check=True).stdout
    with site:
        first, second = (case["id"] for case in site.get("cases")["results"])
        fill(site)
        assert site.http.delete(f"{site.url}/api/v1/cases/{first}/").status_code == 204
        assert [folder.name for folder in (site.data / "files" / "cases").iterdir()] == [second]
        fill(site)
        assert site.http.post(f"{site.url}/api/v1/cases/delete/", json={"cases": [second]}).status_code == 204
        (site.data / "filler").unlink()
        until(lambda: len(list((site.data / "state").glob("reserve-*"))) == 4)
