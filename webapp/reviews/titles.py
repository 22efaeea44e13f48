"""A case may be renamed to take a patient's name out, so no file is sent with the name that it was written under."""

import json
from typing import cast

from ml.analysis.store import ABOUT, FOLDER
from webapp import storage
from webapp.cases.models import Case
from webapp.jobs.models import Job, Kind

TITLED = ("report.pdf", "report.json", f"{FOLDER}/{ABOUT}")


def renamed_file(job: Job, name: str) -> bytes | None:
    """One of a job's files under its case's name, or None if it is right as it is stored."""
    if job.kind != Kind.ANALYSIS or name not in TITLED:
        return None
    title = cast(Case, job.case).title
    if json.loads(storage.read(job.files["report.json"]))["title"] == title:
        return None
    stored = storage.read(job.files[name])
    if name.endswith(".json"):
        return json.dumps(json.loads(stored) | {"title": title}, indent=2).encode()
    from ml.analysis.report.pdf.retitle import retitled  # reportlab and its fonts would slow every start

    return retitled(stored, title)
