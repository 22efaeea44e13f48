"""Adds the case's name to a report as it is sent. No stored file has the name, so renaming a case leaves no trace."""

import json

from ml.analysis.store import ABOUT, FOLDER
from webapp.core import storage
from webapp.jobs.models import Job, Kind

TITLED = ("report.pdf", "report.json", f"{FOLDER}/{ABOUT}")


def read_with_title(job: Job, name: str) -> bytes | None:
    """Return a report file with the case's title added, or None if the file is sent as stored.

    Stored files never contain the title, so that renaming a case leaves no trace of the old one.
    """
    if job.kind != Kind.ANALYSIS or name not in TITLED or not (title := job.case and job.case.title):
        return None
    stored = storage.read(job.files[name])
    if name.endswith(".json"):
        ending = "\n" if stored.endswith(b"\n") else ""
        return (json.dumps(json.loads(stored) | {"title": title}, indent=2) + ending).encode()
    from ml.analysis.report.pdf.stamp import stamp_title  # reportlab and its fonts would slow every start

    return stamp_title(stored, title)
