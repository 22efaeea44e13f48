"""Finding cases, and doing things to several."""

import csv
import hashlib
import io
import re

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from ml.analysis.report.types import Span
from ml.analysis.review import union_duration_s
from tests.webapp.fixtures import work
from tests.webapp.material import recording
from webapp.analyses import api, table
from webapp.audit.models import Entry
from webapp.cases.models import Case
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.registry.models import ModelVersion

ROOM = (120, 130, 125)


@pytest.fixture(scope="module")
def bleed(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("bleed") / "bleed.mp4", 5, bleeds_from=1)


def names(script, query):
    return [case["name"] for case in script.get(f"/api/v1/cases/?{query}").json()["results"]]


def exported(script, query="", **body):
    answer = script.post(f"/api/v1/cases/export/?{query}", body, format="json")
    assert answer.status_code == 200, answer.content
    return list(csv.DictReader(io.StringIO(answer.getvalue().decode("utf-8-sig"))))


def picture(script, case):
    url = script.read(f"cases/{case['id']}")["thumbnail"]
    return url and np.asarray(Image.open(io.BytesIO(script.get(url).content)))


def test_search_heeds_neither_capitals_nor_accents_and_follows_a_change(member, clip):
    case, _ = member.case(clip, name="Żółć 100%", tags="Teaching "), member.case(clip, name="Abc_1")
    for query in ("search=ZOŁC", "search=100%25", "search=teach+jane", "tag=TEACHING"):
        assert names(member, query) == ["Żółć 100%"]
    assert (names(member, "search=_"), names(member, "ordering=name")) == (["Abc_1"], ["Abc_1", "Żółć 100%"])

    url = f"/api/v1/cases/{case['id']}/"
    assert member.patch(url, {"name": "Hernia"}, format="json").json()["tags"] == ["teaching"]
    assert member.patch(url, {"tags": ["b", "A", "a"]}, format="json").json()["tags"] == ["a", "b"]
    assert (names(member, "search=hernia"), names(member, "search=teach")) == (["Hernia"], [])
    assert member.patch(url, {"name": ""}, format="json").json()["name"] == "Jane Doe"


@pytest.mark.parametrize("tags", [["a,b"], ["x" * 41], list(map(str, range(21)))])
def test_a_wrong_tag_changes_nothing(member, clip, tags):
    case = member.case(clip, tags="kept")
    assert member.patch(f"/api/v1/cases/{case['id']}/", {"name": "New", "tags": tags}, format="json").status_code == 400
    assert (names(member, "tag=kept")) == ["Jane Doe"]


def test_a_team_finds_its_own_case_by_content_and_no_other(member, outsider, clip, bleed):
    first, second = (hashlib.sha256(file.read_bytes()).hexdigest() for file in (clip, bleed))
    member.case(clip, bleed, name="Both", tags="ours"), member.case(clip, name="One")
    found = [
        names(member, f"sha256={digests}") for digests in (f"{first},{second}", first.upper(), f"{second},{first}")
    ]
    assert found == [["Both"], ["One"], []]
    assert names(outsider, f"sha256={first}") == outsider.read("cases/tags")["results"] == []
    assert member.read("cases/tags")["results"] == [{"name": "ours", "cases": 1}]


def test_an_analysis_is_not_repeated_unless_it_is_demanded_or_was_stopped(member, clip):
    case = member.case(clip)

    def ask(**options):
        answer = member.call(f"cases/{case['id']}/analyses", **options)
        assert member.read(f"cases/{case['id']}")["job"]["id"] == answer.json()["id"]
        return answer.status_code, answer.json()["id"]

    assert ask() == ask(model="default") == (200, case["job"]["id"])
    status, quick = ask(quick=True)
    assert (status, ask(), ask(quick=True)) == (201, (200, case["job"]["id"]), (200, quick))
    member.call(f"jobs/{quick}/cancel")
    assert ask(quick=True)[0] == ask(force=True)[0] == 201


def test_several_are_tagged_analysed_and_deleted_together_or_not_at_all(member, outsider, clip, settings):
    ids = [member.case(clip, bench=bench, tags="old")["id"] for bench in ("true", "false")]
    foreign = outsider.case(clip)["id"]
    for action in ("tag", "analyse", "delete", "export"):
        assert member.call(f"cases/{action}", cases=[*ids, foreign]).status_code == 404
    assert (Case.objects.count(), Job.objects.count()) == (3, 3)

    member.call("cases/tag", cases=ids, add=["new"], remove=["old"])
    assert [case["tags"] for case in member.read("cases")["results"]] == [["new"]] * 2
    assert member.call("cases/analyse", cases=ids).json()["queued"] == 0
    again = member.call("cases/analyse", cases=ids, quick=True).json()
    assert (again["queued"], [job["params"]["bench"] for job in again["jobs"]]) == (2, [True, False])

    assert member.call("cases/delete", cases=ids).status_code == 204
    assert {file.path.parent.name for file in storage.walk(settings.FILES_DIR / "cases")} == {foreign}
    assert set(Entry.objects.filter(action="deleted").values_list("object_id", flat=True)) == set(ids)


def test_the_list_and_the_csv_follow_the_review_and_missing_is_not_zero(member, viewer, clip, bleed, tmp_path):
    bled = member.case(bleed, name="=SUM(A1)", tags="@tag")
    member.case(clip), member.case(recording(tmp_path / "room.mp4", 2, colour=ROOM), name="Room")
    work()
    member.case(clip, name="Waiting")
    assert [names(member, f"finding={key}") for key in ("unreviewed", "none", "unmeasured", "reviewed")] == [
        ["=SUM(A1)"],
        ["Jane Doe"],
        ["Room"],
        [],
    ]
    assert names(member, "state=queued") == ["Waiting"]
    assert names(member, "ordering=-episodes")[:2] == ["=SUM(A1)", "Jane Doe"]
    assert names(member, "ordering=-duration")[:2] == ["=SUM(A1)", "Room"]

    rows = exported(viewer, "ordering=created_at")
    assert [row["name"] for row in rows] == ["'=SUM(A1)", "", "Room", "Waiting"]  # no file's name enters a result
    assert [row["case_episodes"] for row in rows] == [row["model_episodes"] for row in rows] == ["1", "0", "", ""]
    assert [row["bleeding_s"] for row in rows[1:]] == ["0", "", ""]
    assert (rows[0]["tags"], rows[0]["model_version"], len(rows[0]["model_sha256"])) == ("'@tag", "1", 64)
    assert float(rows[0]["first_bleed_s"]) == pytest.approx(1, abs=0.7) and float(rows[0]["max_occupancy"]) > 0.05

    member.call("reviews", analysis=bled["job"]["id"], episode=1, verdict="rejected")
    assert names(member, "finding=bleeding") == []
    member.call("reviews", analysis=bled["job"]["id"], verdict="confirmed", start_s=2.5, end_s=3.5)
    assert names(member, "finding=reviewed") == ["=SUM(A1)"]
    member.force_login(member.user)
    assert re.findall(r'class="episodes" d="(.+?)"/', member.get("/?finding=reviewed").text) == ["M100 0h40v1h-40z"]

    member.call(f"cases/{bled['id']}/analyses", quick=True)  # until it has results, the earlier ones stand
    [row] = exported(member, cases=[bled["id"]])
    counted = ("case_episodes", "model_episodes", "confirmed", "rejected", "added", "unreviewed", "bleeding_s")
    assert ([row[name] for name in counted], row["analysis"]) == (list("1111101"), bled["job"]["id"])
    episodes = exported(member, "ordering=created_at", rows="episodes")
    assert [(row["verdict"], row["case_episodes"]) for row in episodes] == [
        *(("rejected", "1"), ("confirmed", "1")),
        *(("", "0"), ("", ""), ("", "")),
    ]
    assert exported(member, analyses=[bled["job"]["id"]], rows="episodes") == episodes[:2]
    storage.remove(Job.objects.get(pk=bled["job"]["id"]).files["report.json"])
    assert [(row["case_episodes"], row["measured_s"]) for row in exported(member, cases=[bled["id"]])] == [("1", "")]


@pytest.mark.parametrize("state", ["queued", "failed"])
def test_findings_stay_in_the_list_while_a_new_analysis_has_none(member, clip, bleed, state):
    case, _ = member.case(bleed, name="Bled"), member.case(clip, name="Dry", quick="true")
    work()
    Job.objects.filter(pk=member.call(f"cases/{case['id']}/analyses", quick=True).json()["id"]).update(state=state)
    listed = member.read(f"cases/{case['id']}")
    assert (listed["episodes"], listed["unreviewed"], listed["job"]["state"]) == (1, 1, state)
    assert names(member, "finding=unreviewed") == names(member, f"state={state}") == ["Bled"]
    assert names(member, "ordering=-episodes") == ["Bled", "Dry"] and not names(member, "finding=unmeasured")
    member.force_login(member.user)
    page = member.get("/?finding=bleeding").text
    assert "1 to review" in page and "· Quick look" not in page
    assert ("The new analysis failed" in page) == (state == "failed")


def test_a_models_name_is_no_formula_in_the_csv(member, clip):
    member.case(clip)
    ModelVersion.objects.update(name="=1+1")
    assert [row["model"] for row in exported(member)] == ["'=1+1"]


def test_an_export_has_a_limit_and_each_column_once(member, clip, monkeypatch):
    assert exported(member) == []
    member.case(clip), member.case(clip)
    monkeypatch.setattr(api, "MAX_EXPORTED", 1)
    assert "Narrow them" in member.call("cases/export").json()["detail"]
    assert all(len(set(columns)) == len(columns) for columns in table.COLUMNS.values())


def test_two_bleeds_at_once_count_once():
    assert union_duration_s(Span(start_s=start, end_s=end) for start, end in [(3, 5), (0, 4), (1, 2), (7, 8)]) == 6


def test_a_thumbnail_is_never_from_outside_the_body(member, clip, tmp_path):
    room = recording(tmp_path / "room.mp4", 3, colour=ROOM)
    mixed, outside, bench = (
        member.case(room, clip, clip, room, room),
        member.case(room),
        member.case(room, bench="true"),
    )
    work()
    red, green, _ = picture(member, mixed).mean(axis=(0, 1))
    assert red > 1.3 * green
    assert picture(member, outside) is picture(member, bench) is None


@pytest.mark.parametrize("url", ["/", "/?search=jane&tag=a&ordering=-duration", "/api/v1/cases/", "/api/v1/jobs/"])
def test_a_list_opens_no_file_and_costs_the_same_queries_whatever_its_length(member, clip, url, monkeypatch):
    def cost():
        member.get(url)  # the audit log takes the first
        with monkeypatch.context() as patched, CaptureQueriesContext(connection) as queries:
            patched.delattr(storage, "get_backend")
            assert member.get(url).status_code == 200
        return len(queries)

    member.force_login(member.user)
    member.finished(member.case(clip, tags="a", quick="true")["job"])
    few = cost()
    for _ in range(3):
        member.case(clip, tags="a")
    assert cost() == few
