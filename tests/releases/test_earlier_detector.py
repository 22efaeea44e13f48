"""Cases of release 0.1.0 are marked, and can be analysed again in bulk without losing their reviews."""

from pathlib import Path

import pytest

from tests.releases.test_releases import unpack


def test_its_cases_are_marked_and_keep_their_reviews_through_a_new_analysis(tmp_path):
    site, _ = unpack(Path(__file__).with_name("0.1.0.tar.xz"), tmp_path)
    with site:

        def marked():
            return site.http.get(f"{site.url}/api/v1/cases/?finding=earlier_detector").json()["results"]

        def reviewed():
            [entry] = [entry for entry in site.get(f"cases/{case['id']}/episodes")["results"] if entry["review"]]
            assert entry["figures"]["peak_s"] == pytest.approx(4, abs=0.3)  # untrimmed, it peaks at 4.8 s
            return entry["verdict"], entry["start_s"], entry["end_s"], entry["review"]["comments"][0]["text"]

        [case] = marked()
        assert (case["finding"], case["bleeding_s"], case["earlier_detector"]) == ("bleeding", 2, True)
        assert reviewed() == ("confirmed", 2, 4, "Trimmed.")
        pinned = case["job"]["params"]["models"]  # the same settings as its stored results
        queued = site.post("cases/analyse", json={"cases": [case["id"]], "model": pinned})
        assert queued["queued"] == 1 and site.succeeded(queued["jobs"][0])["params"] == case["job"]["params"]
        assert not marked() and reviewed() == ("confirmed", 2, 4, "Trimmed.")
