"""Tests of the timeline, tables and PDF of a reviewed case."""

from io import BytesIO

import pytest
from pypdf import PdfReader

from ml.analysis.report.curves import MAX_POINTS, read_timeline
from ml.analysis.report.pdf.pictures import FrameRenderer
from ml.analysis.report.pdf.summary import write_summary
from ml.analysis.report.reviewed_tables import reviewed_frames, reviewed_row
from tests.ml.analysis.report.made_up import GEOMETRY, key_frame, write_case
from tests.ml.analysis.reviews import NEW, episode, laid, remark, review


@pytest.fixture
def pages(tmp_path):
    """Return a function that gives the text of each summary page. `reviews` builds reviews from the episodes."""

    def read(episodes, reviews=lambda found: [], comments=()):
        report, pdf = write_case(tmp_path, episodes), BytesIO()
        timeline = read_timeline((tmp_path / "frames.csv").read_text().splitlines())
        entries = laid(report.episodes, *reviews(report.episodes))
        write_summary(pdf, report, entries, list(map(remark, comments)), timeline, FrameRenderer(GEOMETRY, key_frame))
        return [" ".join(page.extract_text().split()) for page in PdfReader(pdf).pages]

    return read


def test_a_review_fits_one_page_and_is_told_apart_from_the_model(pages):
    (page,) = pages(
        3,
        lambda found: [
            review("rejected", found[2], 3, on=NEW, comments=["<b>Irrigation</b> & bile"]),
            review("confirmed", found[0], 1, span=(110, 130), on=NEW),
            review("confirmed", span=(20, 30), on=NEW),
        ],
    )
    assert "3 bleeding episodes, 1 not yet reviewed" in page
    assert "The model found 3 episodes. The review confirmed 1, rejected 1 and added 1. Reviewed by ada" in page
    assert "1 1:50–2:10 – Confirmed and trimmed by ada Possible, 1:45–2:45. Fresh blood appeared" in page
    assert "A1 0:20–0:30 – Added by ada Not found by this analysis" in page
    assert "Episode 3, max: <b>Irrigation</b> & bile" in page
    assert "Episode 3 ·" not in page  # the largest episode is rejected, so it gets no key frames


def test_possible_episodes_are_not_in_the_headline(pages):
    (page,) = pages(3, lambda found: [review("confirmed", found[2], 3, on=NEW)])
    assert "2 bleeding episodes, 1 not yet reviewed The model" in page
    assert "1 possible episode is not counted until confirmed." in page


def test_with_no_review_it_says_so(pages):
    assert "No episode has been reviewed yet" in pages(1)[0]
    assert "No bleeding episode found" in pages(0)[0]
    assert "Blood in view, but no episode after" in pages(1, lambda found: [review("rejected", found[0], on=NEW)])[0]


def test_overflow_continues_in_full_on_later_pages(pages):
    first, *rest = pages(40, comments=["word " * 399 + "last"])
    assert "The next page has every episode" in first and "last" not in first.split()
    assert " ".join(rest).count("Not reviewed") == 40 + 27 and "word last" in " ".join(rest)
    assert " ".join([first, *rest]).count("Before") == 30


def test_four_hours_are_thinned_without_losing_a_peak_or_inventing_a_zero():
    def line(frame):
        figures = ",," if 100_000 <= frame < 101_000 else f",{0.4 if frame == 333_333 else 0.01},2"
        return f"{frame / 30}{figures}"

    timeline = read_timeline(["time_s,blood_occupancy,instrument_count", *map(line, range(432_000))])
    assert len(timeline.time_s) <= MAX_POINTS and len(timeline.model_dump_json()) < 600_000
    assert set(timeline.blood_high) == {0.01, 0.4, None} and set(timeline.blood_low) == {0.01, None}
    assert set(timeline.instruments) == {2, None}
    assert timeline.peak_s(0, 14400) == pytest.approx(333_333 / 30, abs=1)


def test_an_added_episode_has_none_of_the_models_columns():
    row = reviewed_row(
        laid([], review("confirmed", span=(20, 30.5), on=NEW).model_copy(update={"reviewer": "@ada"}))[0]
    )
    assert (row["episode"], row["start_s"], row["max_occupancy"]) == (None, None, None)
    assert (row["label"], row["counts"], row["reviewed_end_s"], row["reviewer"]) == ("A1", 1, "30.5", "'@ada")


def test_frames_are_marked_with_the_episodes_that_count():
    found = [episode(1, 2), episode(4, 5)]
    entries = laid(found, review("rejected", found[1], 2, on=NEW), review("confirmed", span=(2, 3), on=NEW))
    lines = "".join(reviewed_frames(iter(["frame,time_s\r\n", *(f"{n},{n}\r\n" for n in range(5))]), entries))
    assert lines.splitlines() == ["frame,time_s,reviewed_episode", "0,0,", "1,1,1", "2,2,1 A1", "3,3,A1", "4,4,"]
