"""The current code opens all data that each release stored. `make.py` adds a release's folder."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests import services
from tests.releases.survey import TOKEN, session, survey
from tests.trocar.served import Served

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))
# These are generated on request, or get the case's name when they are sent.
NOT_STORED = ("schema/", "recipes/", "workers/", "metrics/", "export", "key-frame/", "labels.png", "report.pdf")
RETITLED = ("report.pdf", "report.json", "about.json")  # see tests/webapp/test_old_report_names.py
VOLATILE_KEYS = {"count", "last_login", "used_at"}
OLD_BACKUP_SCRIPT = """
import sys
from pathlib import Path
from trocar.data_folder import setup_django
setup_django(Path(sys.argv[1]))
from django.db.migrations.loader import MigrationLoader
from webapp.ops import inventory, releases
from webapp.ops.backups import manifest, rows

folder, applied = Path(sys.argv[2]), sorted(releases.get_applied_migrations())
tables = rows.get_tables(MigrationLoader(None).project_state(applied).apps)
contents = {name: rows.dump(model) for name, model in tables.items()}
for file in inventory.list_stored_files():
    contents[f"files/{inventory.get_key(file.path)}"] = [file.path.read_bytes()]
saved = {name: manifest.save(content, folder / name) for name, content in contents.items()}
backup = manifest.Manifest(release="", migrations=applied, made_at=0, contents=saved, lost=[])
(folder / manifest.NAME).write_text(backup.model_dump_json())
"""


def unpack(release, folder):
    with tarfile.open(release) as archive:
        archive.extractall(folder, filter="tar")
    site = Served(folder)
    site.http.headers["Authorization"] = f"Token {TOKEN}"
    return site, json.loads((site.data / "shown.json").read_text())


def find_losses(before, after, where=""):
    """Find what `before` had and `after` lacks. `after` may have extra keys, and extra rows in a list of objects."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() - VOLATILE_KEYS:
            yield from (
                find_losses(before[key], after[key], f"{where} {key}") if key in after else [f"{where} {key} is gone"]
            )
    elif isinstance(before, list) and isinstance(after, list) and all(isinstance(row, dict) for row in before):
        yield from find_losses(
            *({row.get("id", n): row for n, row in enumerate(rows)} for rows in (before, after)), where
        )
    elif before != after:
        yield f"{where}: {before!r} is now {after!r}"


def assert_shows(site, shown):
    stored = {path: value for path, value in shown.items() if not any(part in path for part in NOT_STORED)}
    assert not list(find_losses(stored, survey(site.url, also=shown)))


def get_stopped_job(site):
    [job] = site.get("jobs")["results"][:1]
    assert job["state"] == "cancelled"
    return job


def test_find_losses_detects_missing_data():
    before = {"results": [{"id": 1, "tags": ["a"]}]}
    assert not list(find_losses(before, {"results": [{"id": 2}, {"id": 1, "tags": ["a"], "new": 0}]}))
    assert all(list(find_losses(before, {"results": after})) for after in ([], [{"id": 1}], [{"id": 1, "tags": []}]))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_release_s_data_folder_opens_without_loss(release, tmp_path):
    site, shown = unpack(release, tmp_path)
    stored = [path for path in (site.data / "files").rglob("*") if path.is_file()]
    files = {path: path.read_bytes() for path in stored if path.name not in RETITLED}
    with site:
        assert_shows(site, shown)
        assert site.succeeded(site.post(f"jobs/{get_stopped_job(site)['id']}/resume"))["result"]["duration_s"] == 6
        report = site.run("doctor")
    assert report.returncode == 0 and "every file its row" in report.stdout, report.stdout + report.stderr
    assert {path: path.read_bytes() for path in files} == files
    titles = [json.loads(path.read_bytes())["title"] for path in stored if path.name == "report.json"]
    assert titles and not any(titles)
    assert "Traceback" not in site.log.read_text()


def test_a_release_s_case_is_checked_for_text_and_keeps_its_figures(tmp_path):
    site, _ = unpack(RELEASES[0], tmp_path)
    with site:
        [case] = [case for case in site.get("cases")["results"] if case["unreviewed"] is not None]
        episodes = site.get(f"cases/{case['id']}/episodes")
        assert not site.get(f"cases/{case['id']}/redactions")["text_checked"]
        assert "not checked for text" in session(site.url).get(f"{site.url}/cases/{case['id']}/").text
        [job] = site.post(f"cases/{case['id']}/redactions/check")["jobs"]
        site.succeeded(job)
        assert site.get(f"cases/{case['id']}/redactions")["text_checked"]
        assert {"overlay.mp4", "report.pdf"} <= site.get(f"jobs/{job['params']['analysis']}")["files"].keys()
        assert site.get(f"cases/{case['id']}/episodes") == episodes


def test_an_old_backup_is_restored_and_then_backed_up_while_a_job_runs(tmp_path):
    site, shown = unpack(RELEASES[0], tmp_path)
    subprocess.run([sys.executable, "-c", OLD_BACKUP_SCRIPT, site.data, tmp_path / "old"], check=True)
    shutil.rmtree(site.data)
    site.run("restore", tmp_path / "old", check=True)
    with site:
        assert_shows(site, shown)
        job = get_stopped_job(site)
        site.post(f"jobs/{job['id']}/resume")
        running = site.freeze(job)
        assert "Backed up" in site.run("backup", tmp_path / "new", check=True).stdout
        assert "not empty" in site.run("restore", tmp_path / "new").stderr
        running.resume()

    shutil.rmtree(site.data)
    site.run("restore", tmp_path / "new", check=True)
    with site:
        assert site.succeeded(job)["attempt"] == job["attempt"] + 2
        assert_shows(site, {path: value for path, value in shown.items() if job["id"] not in f"{path} {value}"})


def test_nothing_starts_on_the_data_of_a_newer_release(tmp_path):
    site, _ = unpack(RELEASES[0], tmp_path)
    with closing(sqlite3.connect(site.data / "state" / "trocar.sqlite3")) as database:
        with database:
            database.execute(
                "INSERT INTO django_migrations (app, name, applied) VALUES ('cases', '9999_later', '2030-01-01')"
            )
        before = list(database.iterdump())
        for command in (
            ["serve", "--port", site.port],
            ["worker"],
            ["user", "add", "max", "--token"],
            ["model", "list"],
        ):
            refusal = site.run(*command, timeout=300)
            assert refusal.returncode == 1 and refusal.stderr.startswith(
                "Error: This site's data is from a newer release"
            )
        assert list(database.iterdump()) == before


@pytest.mark.skipif(not services.variables(), reason="needs PostgreSQL: run it under tests.services")
def test_a_backup_moves_a_site_from_sqlite_to_postgresql(tmp_path, monkeypatch):
    site, shown = unpack(RELEASES[0], tmp_path)
    site.run("user", "list", check=True)  # which upgrades the folder
    site.run("backup", tmp_path / "backup", check=True)
    shutil.rmtree(site.data)
    with services.Postgres() as postgres:
        monkeypatch.setenv("DATABASE_URL", postgres.environment["DATABASE_URL"])
        site.run("restore", tmp_path / "backup", check=True)
        site.run("user", "add", "newcomer", "--token", check=True)  # its id must follow those that were restored
        with site:
            assert_shows(site, shown)
    assert not (site.data / "state" / "trocar.sqlite3").exists()
