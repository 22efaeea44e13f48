"""The migration that removes cases' names from the reports of release 0.1.0, on a folder or on S3."""

import io
import json
import tarfile
from importlib import import_module
from pathlib import Path

from django.apps import apps
from pypdf import PdfReader

from tests.webapp.test_cases import all_within, lines_of
from webapp.cases.models import Case
from webapp.core import storage
from webapp.jobs.api import TITLED
from webapp.jobs.models import Job, Kind, State

migration = import_module("webapp.cases.migrations.0005_remove_names_from_reports")
RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0.tar.xz"
NAME = "Übung <1>"


def old_analysis(user):
    case = Case.objects.create(team=user.team, title=NAME)
    job = Job.objects.create(
        team=user.team, case=case, kind=Kind.ANALYSIS, state=State.SUCCEEDED, attempt=1, outputs=list(TITLED)
    )
    with tarfile.open(RELEASE) as archive:
        for name, path in job.files.items():
            member = next(each for each in archive.getnames() if each.endswith(f"attempt-1/{name}"))
            storage.write(path, archive.extractfile(member).read())
    return job


def contents(job):
    return {name: storage.read(path) for name, path in job.files.items()}


def test_only_the_name_is_removed_and_downloads_have_it_again(member):
    job = old_analysis(member.user)
    before = contents(job)
    migration.remove_names(apps, None)
    after = contents(job)

    first, *later = lines_of(before["report.pdf"])
    expected = [sorted(line.replace(NAME, "Case report") for line in first)]
    expected += [[line for line in page if line != NAME] for page in later]
    assert lines_of(after["report.pdf"]) == expected
    for trace in (b"bung <1>", b"> <00DC>"):  # the second is the Ü in a font's list of letters
        assert trace in all_within(before["report.pdf"]) and trace not in all_within(after["report.pdf"])
    assert PdfReader(io.BytesIO(after["report.pdf"])).metadata.title == "Case report"

    sent = {name: member.get(f"/api/v1/jobs/{job.pk}/files/{name}").getvalue() for name in TITLED}
    assert all(NAME in page for page in lines_of(sent["report.pdf"]))
    for name in ("report.json", "masks/about.json"):
        assert json.loads(after[name]) == json.loads(before[name]) | {"title": ""}
        assert sent[name] == before[name]

    migration.remove_names(apps, None)
    assert contents(job) == after


def test_a_damaged_or_missing_report_does_not_stop_the_upgrade(member, caplog):
    job = old_analysis(member.user)
    storage.write(job.files["report.pdf"], b"%PDF-1.4 rot")
    storage.remove(job.files["report.json"])
    migration.remove_names(apps, None)
    assert json.loads(storage.read(job.files["masks/about.json"]))["title"] == ""
    assert f"report.pdf of job {job.pk} is damaged" in caplog.text
