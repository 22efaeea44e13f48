"""Likely and possible episodes in lists and exports, and reviews that stay as they are."""

import csv
import re
from importlib import import_module
from io import BytesIO

import pytest
from django.apps import apps
from pypdf import PdfReader

from ml.analysis.report.types import Summary
from tests.webapp.fixtures import work
from tests.webapp.test_case_list import exported, names
from tests.webapp.test_reviews import Reviewer, bleed, case, reviewer  # noqa: F401
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.reviews import findings, stored, tasks
from webapp.reviews.models import Findings, Review

# ruff: noqa: F811


def set_results(case, *episodes, sightings=(), report_format=2):
    """Replace a case's detected episodes. Each is given as (start, end, score)."""
    row = Findings.objects.get(job=case["job"]["id"])
    row.episodes = [
        {"start_s": start_s, "end_s": end_s, "score": score, "evidence": ["flooded"], "source": None}
        for start_s, end_s, score in episodes
    ]
    row.outline["sightings"], row.report_format = list(sightings), report_format
    row.save()
    findings.refresh_findings(case["id"])


def table(reviewer, name):
    return list(csv.DictReader(reviewer.export(name).decode("utf-8-sig").splitlines(keepends=True)))


def labels(reviewer):
    return [(entry["label"], entry["start_s"]) for entry in reviewer.episodes() if not entry["model"]]


def test_only_likely_episodes_count_and_no_uncertain_case_is_called_dry(member, clip):
    cases = {name: member.case(clip, name=name, quick="true") for name in ("Long", "Two", "Possible", "Pool", "Dry")}
    work()
    set_results(cases["Long"], (0, 0.6, 0.5), (0.7, 0.9, 0.2))
    set_results(cases["Two"], (0, 0.1, 0.9), (0.5, 0.6, 0.9))
    set_results(cases["Possible"], (0, 0.9, 0.49))
    set_results(cases["Pool"], sightings=[[0, 1]])
    found = {
        key: names(member, f"finding={key}&ordering=name") for key in ("bleeding", "possible", "unreviewed", "none")
    }
    assert found == {
        "bleeding": ["Long", "Two"],
        "possible": ["Pool", "Possible"],
        "unreviewed": ["Long", "Possible", "Two"],
        "none": ["Dry"],
    }
    assert names(member, "ordering=-bleeding")[:3] == ["Long", "Two", "Possible"]
    columns = ("finding", "case_episodes", "possible", "unreviewed", "bleeding_s", "first_bleed_s")
    rows = {row["name"]: [row[name] for name in columns] for row in exported(member)}
    assert rows["Long"] == ["bleeding", "1", "1", "2", "0.6", "0"]
    assert rows["Possible"] == ["possible", "0", "1", "1", "0", ""]
    member.force_login(member.user)
    page = member.get("/?finding=possible").text.split("<tbody>")[1]
    assert "1 possible" in page and "Blood flooded the view." in page and "No bleeding found" not in page

    reviewer = Reviewer(member, cases["Possible"])
    reviewer.judge(start_s=0.1, end_s=0.2, verdict="rejected")
    assert (
        "1 possible episode, not yet reviewed"
        in PdfReader(BytesIO(reviewer.export("summary.pdf"))).pages[0].extract_text()
    )
    reviewer.judge(episode=1)
    listed = member.read(f"cases/{reviewer.case}")
    assert [listed[key] for key in ("finding", "episodes", "possible", "bleeding_s")] == ["bleeding", 1, 0, 0.9]


def test_the_cohort_has_the_reports_totals(reviewer, member, monkeypatch):
    report = stored.report(Job.objects.get())
    report.summary = Summary(bleeding_s=3.5, blood_in_view_s=4, mean_occupancy=0.125, blood_burden=0.625)
    monkeypatch.setattr(stored, "report", lambda job: report)
    reviewer.judge(episode=1, verdict="rejected")
    [row] = exported(member)
    columns = ("bleeding_s", "model_bleeding_s", "blood_in_view_s", "mean_occupancy", "blood_burden")
    assert [row[name] for name in columns] == ["0", "3.5", "4", "0.125", "0.625"]


@pytest.mark.parametrize("whole", [False, True])
def test_an_identical_analysis_changes_nothing(reviewer, member, whole):
    [found] = reviewer.episodes()
    reviewer.judge(start_s=found["start_s"], end_s=found["end_s"] if whole else found["start_s"] + 1)
    reviewer.comment("Look", episode=1)

    def everything():
        return (
            reviewer.episodes(),
            table(reviewer, "episodes.csv"),
            [row | {"analysis": ""} for row in exported(member)],
        )

    before = everything()
    again = member.finished(reviewer.make("analyses", force=True).json())
    assert exported(member)[0]["analysis"] == again["id"] and everything() == before
    assert [(entry["label"], entry["verdict"]) for entry in before[0]] == [("1", "unreviewed"), ("A1", "confirmed")]


def test_labels_are_never_renumbered(reviewer):
    first = reviewer.judge(start_s=0.8, end_s=0.9).json()
    reviewer.judge(start_s=0.1, end_s=0.2)
    assert labels(reviewer) == [("A2", 0.1), ("A1", 0.8)]
    reviewer.script.delete(f"/api/v1/reviews/{first['id']}/?version=1")
    reviewer.judge(start_s=0.4, end_s=0.5)
    assert labels(reviewer) == [("A2", 0.1), ("A3", 0.4)]

    Review.objects.update(number=None)  # as release 0.1.0 stored them, and labelled them by time
    reviewer.judge(start_s=0, end_s=0.02)
    assert labels(reviewer) == [("A3", 0), ("A1", 0.1), ("A2", 0.4)]


def test_the_same_bleed_is_not_added_twice_unless_that_is_meant(reviewer, admin, case):
    reviewer.judge(start_s=2, end_s=3)
    refused = Reviewer(admin, case).judge(start_s=2.2, end_s=3.1)
    assert refused.status_code == 409 and "max has already marked episode A1" in refused.json()["detail"]
    assert labels(reviewer) == [("A1", 2)]
    assert Reviewer(admin, case).judge(start_s=2.9, end_s=4).status_code == 201
    assert Reviewer(admin, case).judge(start_s=2.2, end_s=3.1, allow_overlap=True).status_code == 201


def test_added_and_trimmed_episodes_have_their_own_descriptors(reviewer, member, monkeypatch):
    [whole] = table(reviewer, "episodes.csv")
    assert whole["reviewed_max_occupancy"] == whole["max_occupancy"]
    reviewer.judge(episode=1, start_s=1.5, end_s=2)
    reviewer.judge(start_s=4.2, end_s=4.8)
    trimmed, added = table(reviewer, "episodes.csv")

    def disc(radius):
        return pytest.approx(3.1416 * radius**2 / (288 * 160), abs=0.01)

    assert (float(trimmed["reviewed_max_occupancy"]), float(added["reviewed_max_occupancy"])) == (disc(20), disc(52))
    assert (trimmed["max_occupancy"], added["max_occupancy"]) == (whole["max_occupancy"], "")

    monkeypatch.delattr(stored, "measure_range")  # each range is measured once
    assert exported(member, rows="episodes")[1]["reviewed_max_occupancy"] == added["reviewed_max_occupancy"]
    monkeypatch.setattr(findings, "MAX_DESCRIBED_S", 0.1)  # and a very long one never
    reviewer.judge(start_s=0, end_s=0.5)
    assert [entry["figures"] is None for entry in reviewer.episodes()] == [True, False, False]


def test_episodes_are_listed_when_masks_are_missing(reviewer):
    storage.remove(Job.objects.get().files["masks/stretch-00000.npz"])
    reviewer.judge(start_s=0, end_s=0.5)
    assert [entry["figures"] is None for entry in reviewer.episodes()] == [True, False]


def test_every_comment_is_in_a_csv(reviewer, member):
    reviewer.comment("=1+1, Zoë\nsecond line", time_s=3.25)
    reviewer.comment("On the episode", episode=1)
    reviewer.comment("On the case")
    expected = [
        ("3.25", "", "'=1+1, Zoë\nsecond line"),
        (f"{reviewer.episodes()[0]['start_s']:g}", "1", "On the episode"),
        ("", "", "On the case"),
    ]
    for rows in (table(reviewer, "comments.csv"), exported(member, rows="comments")):
        assert [(row["time_s"], row["label"], row["comment"]) for row in rows] == expected


def test_clips_are_saved_under_their_times_and_no_name(reviewer, member):
    url = member.finished(reviewer.make("clips", start_s=1, end_s=2.5).json())["files"]["clip.mp4"]
    name = f"clip-{reviewer.case[:8]}-0m01.0s-0m02.5s-overlay.mp4"
    assert member.get(url)["Content-Disposition"] == f'attachment; filename="{name}"'


def test_a_clip_name_carries_rounded_seconds_into_the_minutes():
    clip = Job(kind="clip", params={"start_s": 59.96, "end_s": 119.99, "overlay": False})
    assert clip.download_name("clip.mp4").endswith("-1m00.0s-2m00.0s-plain.mp4")


def test_the_earlier_detector_clears_no_case_and_a_new_analysis_really_runs(member, clip, case):
    dry = member.case(clip, name="Dry")
    work()
    set_results(dry, report_format=1)
    set_results(case, (1.5, 4.5, None), report_format=1)
    Reviewer(member, case).judge(episode=1)
    Findings.objects.update(outcome="unmeasured", bleeding_s=None)
    import_module("webapp.reviews.migrations.0004_outcomes_of_stored_cases").set_outcomes(apps, None)

    def listed():
        return [(one["finding"], one["bleeding_s"], one["earlier_detector"]) for one in member.read("cases")["results"]]

    assert listed() == [("earlier_detector", 0, True), ("bleeding", 3, True)] and names(member, "finding=none") == []
    tasks.update_stale_findings()
    assert listed()[1] == ("bleeding", 3, True) and not Findings.objects.filter(stale=True)
    member.force_login(member.user)
    assert "2 cases were analysed by the earlier detector" in member.get("/").text
    assert "Bleeding is not ruled out" in Reviewer(member, dry).page().text

    for queued in (2, 0):
        assert member.call("cases/analyse", cases=[dry["id"], case["id"]]).json()["queued"] == queued
    work()
    assert (names(member, "finding=earlier_detector"), names(member, "finding=none")) == ([], ["Dry"])
    assert [(entry["episode"], entry["verdict"]) for entry in Reviewer(member, case).episodes()] == [(1, "confirmed")]


def test_all_tags_apply_and_the_pages_urls_hold_no_tag_and_no_search(member, clip):
    for name, tags in (("Both", ["mrs-roe", "b"]), ("First", ["mrs-roe"]), ("Żółć", ["b"])):
        member.case(clip, name=name, tags=tags)
    assert names(member, "tag=mrs-roe&tag=B") == ["Both"]
    member.force_login(member.user)

    def listed(url, **headers):
        return re.findall(r'class="name" href=".+?">(.+?)<', member.get(url, headers=headers).text)

    page = member.get("/").text
    keys = {name: key for key, name in re.findall(r'href="\?tag_key=(\w+)">(.+?)<', page)}
    both = f"tag_key={keys['mrs-roe']}&tag_key={keys['b']}"
    assert not re.search(r'(href|value)="[^"]*roe', page)
    assert listed(f"/?{both}") == listed("/?tag=mrs-roe&tag=b") == ["Both"] and listed("/?tag_key=unknown") == []
    assert re.findall(r'value="(\w+)" selected', member.get("/?tag=mrs-roe&tag=b").text) == [keys["mrs-roe"], keys["b"]]
    for url in ("/", "/correct/"):
        assert listed(url, **{"Trocar-Search": "%C5%BC%C3%B3%C5%82%C4%87"}) == ["Żółć"]
    assert [row["name"] for row in exported(member, f"tag_key={keys['b']}", search="both")] == ["Both"]
    assert (
        member.post(
            "/api/v1/cases/export/?tag=b", {"cases": [member.read("cases")["results"][0]["id"]]}, "json"
        ).status_code
        == 400
    )
