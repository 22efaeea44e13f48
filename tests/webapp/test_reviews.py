"""Reviewing a case through the API."""

import csv
import json
from io import BytesIO

import av
import jsonschema
import pytest
from pypdf import PdfReader

from ml.analysis import plan
from ml.analysis.report.schema import schema
from ml.analysis.report.tables import EPISODE_COLUMNS
from tests.webapp.material import recording
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.reviews.models import Findings
from workers import presence


@pytest.fixture(scope="session")
def bleed(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("bleed") / "Jane Doe.mp4", 5, bleeds_from=1)


class Reviewer:
    """A user's API client for reviewing one case."""

    def __init__(self, script, case):
        self.script, self.case, self.analysis = script, case["id"], case["job"]["id"]

    def get(self, path, **query):
        return self.script.get(f"/api/v1/cases/{self.case}/{path}", query)

    def episodes(self, **query):
        return self.get("episodes/", **query).json()["results"]

    def judge(self, **body):
        return self.script.call("reviews", analysis=self.analysis, **body)

    def change(self, review, **body):
        return self.script.patch(f"/api/v1/reviews/{review['id']}/", {"version": review["version"]} | body, "json")

    def comment(self, text, **about):
        return self.script.call("comments", case=self.case, text=text, **about)

    def export(self, name):
        return b"".join(self.get(f"exports/{name}").streaming_content)

    def make(self, what, **body):
        return self.script.call(f"cases/{self.case}/{what}", **body)

    def frames_of(self, job, name):
        content = b"".join(self.script.get(self.script.finished(job)["files"][name]).streaming_content)
        with av.open(BytesIO(content)) as file:
            return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]

    def page(self, query=""):
        self.script.force_login(self.script.user)
        return self.script.get(f"/cases/{self.case}/{query}")


@pytest.fixture
def case(member, bleed):
    made = member.case(bleed, name="Case 12")
    assert member.finished(made["job"])["error"] is None
    return made


@pytest.fixture
def reviewer(member, case):
    return Reviewer(member, case)


def test_exports_follow_the_review_and_the_models_files_stay(reviewer, member):
    url = member.read(f"jobs/{reviewer.analysis}")["files"]["episodes.csv"]
    (own,) = csv.DictReader(b"".join(member.get(url).streaming_content).decode().splitlines())
    reviewer.judge(episode=1, verdict="rejected")
    added = reviewer.judge(start_s=0.2, end_s=0.9).json()
    reviewer.comment("=cmd|Zoë", review=added["id"])
    reviewer.comment("A dry case", time_s=3)

    first, second = csv.DictReader(reviewer.export("episodes.csv").decode("utf-8-sig").splitlines())
    assert {column: second[column] for column in EPISODE_COLUMNS} == own
    assert (second["verdict"], second["counts"], second["reviewer"]) == ("rejected", "0", "max")
    assert (first["label"], first["start_s"], first["comments"]) == ("A1", "", "max: =cmd|Zoë")
    rows = csv.DictReader(reviewer.export("frames.csv").decode().splitlines())
    assert [int(row["frame"]) for row in rows if row["reviewed_episode"]] == list(range(2, 10))
    report = json.loads(reviewer.export("report.json"))
    jsonschema.validate(report, schema())
    assert len(report["episodes"]) == 1 and report["review"]["episodes"] == reviewer.episodes()
    assert [comment["text"] for comment in report["review"]["comments"]] == ["A dry case"]
    (page,) = PdfReader(BytesIO(reviewer.export("summary.pdf"))).pages
    assert all(words in page.extract_text() for words in ("Case 12", "1 bleeding episode confirmed", "Zoë"))
    assert page.images and "Jane" not in page.extract_text()

    totals = Findings.objects.get()
    assert (totals.standing, totals.unreviewed, totals.outline["episodes"]) == (1, 0, [[0.2, 0.9, "confirmed"]])
    assert [entry["label"] for entry in reviewer.episodes(verdict="rejected")] == ["1"]


def test_a_change_to_an_outdated_review_is_refused(reviewer, admin, case):
    other = Reviewer(admin, case)
    other.comment("Look at this", episode=1)  # a comment is not a verdict
    seen = reviewer.judge(episode=1, verdict="confirmed").json()
    late = other.judge(episode=1, verdict="rejected")
    assert late.status_code == 409 and "max has reviewed" in late.json()["detail"]
    trimmed = other.change(seen, start_s=2, end_s=3).json()
    assert reviewer.change(seen, verdict="rejected").status_code == 409
    assert reviewer.script.delete(f"/api/v1/reviews/{seen['id']}/?version={seen['version']}").status_code == 409
    (entry,) = reviewer.episodes()
    assert (entry["verdict"], entry["start_s"], entry["review"]["reviewer"]) == ("confirmed", 2, "ada")

    assert reviewer.script.delete(f"/api/v1/reviews/{seen['id']}/?version={trimmed['version']}").status_code == 204
    (comment,) = reviewer.script.read("comments")["results"]
    assert (comment["text"], comment["review"], comment["time_s"]) == ("Look at this", None, 2)
    assert reviewer.script.delete(f"/api/v1/comments/{comment['id']}/").status_code == 403
    assert admin.delete(f"/api/v1/comments/{comment['id']}/").status_code == 204


def test_a_new_analysis_keeps_the_review(reviewer, member):
    review = reviewer.judge(episode=1, verdict="rejected").json()
    again = reviewer.make("analyses", quick=True).json()
    assert not reviewer.episodes()[0]["carried_over"] and b"Waiting for its turn" in reviewer.page().content
    member.finished(again)
    (entry,) = reviewer.episodes()
    assert (entry["episode"], entry["verdict"], entry["carried_over"]) == (1, "rejected", True)
    assert Findings.objects.get(job=again["id"]).standing == 0

    reviewer.change(review, verdict="confirmed")
    assert not reviewer.episodes()[0]["carried_over"]
    assert reviewer.episodes(analysis=reviewer.analysis)[0]["verdict"] == "confirmed"
    assert b"Show the current one" in reviewer.page(f"?analysis={reviewer.analysis}").content
    assert reviewer.page("?analysis=nonsense").status_code == 404


def test_bad_input_is_explained_and_changes_nothing(reviewer, member, outsider, viewer, case, clip):
    for body, cause in [
        ({"episode": 2}, "no episode 2"),
        ({}, "Give both"),
        ({"episode": 1, "start_s": 1}, "Give both"),
        ({"start_s": 3, "end_s": 2}, "after the start"),
        ({"start_s": 60, "end_s": 70}, "lasts 0:05.0"),
        ({"start_s": "nan", "end_s": 2}, "valid number"),
        ({"start_s": 1, "end_s": 2, "verdict": "unreviewed"}, "delete it"),
    ]:
        answer = reviewer.judge(**body)
        assert answer.status_code == 400 and cause in answer.json()["detail"], body
    for script, status in ((outsider, 404), (viewer, 403)):
        assert Reviewer(script, case).judge(episode=1).status_code == status
        assert Reviewer(script, case).comment("Hello").status_code == status
    assert member.read("reviews")["count"] == member.read("comments")["count"] == 0

    waiting = Reviewer(member, member.case(clip))
    assert waiting.get("episodes/").status_code == 409
    assert waiting.get("episodes/", analysis=reviewer.analysis).status_code == 404


def test_clips_and_the_plain_copy(reviewer, member, viewer, case):
    def yellow(frame):
        return (frame[60:, :, 1].astype(int) - frame[60:, :, 2] > 40).sum()

    asked = reviewer.make("clips", start_s=2, end_s=99)
    assert asked.status_code == 201 and reviewer.make("clips", start_s=2, end_s=5).json()["id"] == asked.json()["id"]
    drawn = reviewer.frames_of(asked.json(), "clip.mp4")
    bare = reviewer.frames_of(reviewer.make("clips", start_s=2, end_s=5, overlay=False).json(), "clip.mp4")
    assert len(drawn) == len(bare) == 30 and yellow(drawn[0]) > 20 > yellow(bare[0])

    watching = Reviewer(viewer, case)
    member.call(f"jobs/{watching.make('plain-copy').json()['id']}/cancel")
    assert len(watching.frames_of(watching.make("plain-copy").json(), "plain.mp4")) == 50
    from_copy = reviewer.frames_of(reviewer.make("clips", start_s=2, end_s=3, overlay=False).json(), "clip.mp4")
    assert len(from_copy) == 10 and abs(from_copy[0].astype(int) - bare[0]).mean() < 3
    assert len({job.queue for job in Job.objects.all()}) == 3  # so that none waits for another kind


def test_key_frames_and_figures_come_from_the_right_chunk(member, bleed, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_S", 1)
    reviewer = Reviewer(member, case := member.case(bleed, quick=True))
    member.finished(case["job"])
    responses = [reviewer.get("key-frame/", time_s=time_s) for time_s in (0, 4.5, 60)]
    assert [picture.status_code for picture in responses] == [200, 200, 204]
    assert responses[0].content != responses[1].content
    early, late = (reviewer.get("figures/", start_s=start_s, end_s=start_s + 1).json() for start_s in (0, 3.5))
    assert early["max_occupancy"] == 0 and late["max_occupancy"] == pytest.approx(0.18, abs=0.02)
    assert "no overlay" in reviewer.make("clips", start_s=0, end_s=2).json()["detail"]
    assert len(reviewer.frames_of(reviewer.make("plain-copy").json(), "plain.mp4")) == 50


def test_a_lost_report_is_explained(reviewer):
    job = Job.objects.get()
    assert len(reviewer.get("timeline/").json()["time_s"]) == 50
    storage.remove(job.files["report.json"])
    assert (
        b"The results are missing" in reviewer.page().content and reviewer.get("exports/summary.pdf").status_code == 404
    )


def test_the_page_of_a_case_with_no_results(member, viewer, clip):
    reviewer = Reviewer(member, case := member.case(clip))
    assert b"No worker is running" in reviewer.page().content
    presence.mark_alive("one", ["analysis"])
    assert b"starts by itself" in reviewer.page().content
    member.call(f"jobs/{reviewer.analysis}/cancel")
    assert b"was cancelled" in reviewer.page().content and b"Resume" in reviewer.page().content
    Job.objects.update(state="failed", error="<b>No</b> room")
    assert b"&lt;b&gt;No&lt;/b&gt; room" in reviewer.page().content and b"Resume" in reviewer.page().content
    assert b"data-url" not in Reviewer(viewer, case).page().content
