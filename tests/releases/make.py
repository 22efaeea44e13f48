"""Adds a release's data folder to those that every later release must open.

    python -m tests.releases.make NAME [REVISION]

It runs the code of that git revision, uses its site as a team would, and packs the folder with a record of all that the
site showed. The footage is rendered, and the shipped model is swapped for a colour rule, which keeps the folder small.
"""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from ml.correct.masks import encode
from tests.ml.segment.toy_model import toy_model
from tests.releases.survey import PASSWORD, TOKEN, survey
from tests.trocar.served import TROCAR, Served, until

HERE = Path(__file__).parent
ADD_ADMIN = f"""
import sys, pathlib, unittest.mock, trocar.data_folder
trocar.data_folder.open_site(pathlib.Path(sys.argv[1]))
from webapp.accounts import services
with unittest.mock.patch("knox.crypto.create_token_string", return_value="{TOKEN}"):  # an obviously fake token
    services.issue_token(services.add_user("ada", "theatre", role="admin", password="{PASSWORD}"), "tests", days=36500)
"""


def check_out(revision, folder):
    archive = subprocess.check_output(["git", "archive", revision], cwd=HERE.parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as code:
        code.extractall(folder, filter="data")
    shutil.rmtree(default := folder / "ml" / "segment" / "default")
    toy_model(default)
    os.chdir(folder)
    os.environ["PYTHONPATH"] = str(folder)


def populate(site, folder):
    """Create one of everything on the site. When a release stores a new kind of object, add it here."""
    subprocess.run([*TROCAR, "synth", "--video", "--seconds", "6", "--size", "224x128", "--out", folder], check=True)
    subprocess.run([*TROCAR, "synth", "--count", "6", "--size", "128x128", "--out", folder / "frames"], check=True)
    (folder / "frames" / "sheet.jpg").unlink()
    frames = Path(shutil.make_archive(folder / "frames", "zip", folder / "frames"))

    case = site.upload("cases", "video", folder / "operation.mp4", name="Übung <1>", tags=["rendered", "lehre"])
    assert site.succeeded(case["job"])["result"]["episodes"]
    site.post("reviews", json={"analysis": case["job"]["id"], "episode": 1, "start_s": 2, "end_s": 4})
    site.post("comments", json={"case": case["id"], "episode": 1, "text": "Trimmed."})
    [frame] = site.succeeded(site.post("offers", json={"case": case["id"], "time_s": 3}))["result"]["frames"]
    snapshot = site.get(f"frames/{frame}")
    mask = ("blood.png", encode(np.tri(snapshot["height"], snapshot["width"], dtype=bool)))
    site.http.put(f"{site.url}/api/v1/frames/{frame}/correction/", files={"blood": mask}).raise_for_status()

    dataset = site.upload("datasets", "archive", frames)
    site.succeeded(dataset["job"])
    site.succeeded(site.post(f"datasets/{dataset['id']}/exports", json={"format": "coco"}))
    toy_model(folder / "ours", classes=("instrument",)).write_zip(folder / "ours.zip")
    model = site.upload("models", "bundle", folder / "ours.zip")
    failed = site.post("evaluations", json={"datasets": [dataset["id"]]})  # rendered frames are never scored
    until(lambda: site.get(f"jobs/{failed['id']}")["state"] == "failed")
    site.post(f"models/{model['id']}/promote")

    stopped = site.upload("cases", "video", folder / "operation.mp4", quick=True)["job"]
    site.post(f"jobs/{stopped['id']}/cancel")
    until(lambda: site.get(f"jobs/{stopped['id']}")["state"] == "cancelled")


def pack(site, snapshot, target):
    """Archive the data folder, without the secret key, which the site regenerates, and the sessions that it signed."""
    with closing(sqlite3.connect(site.data / "state" / "trocar.sqlite3", isolation_level=None)) as database:
        database.executescript("DELETE FROM django_session; VACUUM")
    (site.data / "state" / "secret-key").unlink()
    for reserve in (site.data / "state").glob("reserve-*"):  # large, and the site recreates them
        reserve.unlink()
    (site.data / "shown.json").write_text(json.dumps(snapshot, indent=1))
    with tarfile.open(target, "w:xz") as archive:
        archive.add(site.data, "data")


def main(name, revision="HEAD"):
    with tempfile.TemporaryDirectory() as scratch:
        check_out(revision, Path(scratch, "code"))
        site = Served(Path(scratch))
        subprocess.run([sys.executable, "-c", ADD_ADMIN, site.data], check=True)
        site.http.headers["Authorization"] = f"Token {TOKEN}"
        with site:
            populate(site, Path(scratch, "footage"))
            snapshot = survey(site.url)
        pack(site, snapshot, HERE / f"{name}.tar.xz")


if __name__ == "__main__":
    main(*sys.argv[1:])
