import re
import unicodedata

import pytest
from pypdf import PdfReader

from ml.analysis.report import words
from ml.analysis.report.pdf.details import _describe_reason
from ml.analysis.report.style import format_percent, format_time
from ml.analysis.report.types import Episode, Model, Settings, Sighting, Summary
from ml.instruments.figures import InstrumentFigures
from tests.ml.analysis.report.made_up import key_frame, write_case


@pytest.fixture
def pages(tmp_path):
    """Return a function that writes a case and returns the text of each PDF page."""

    def read(**case):
        write_case(tmp_path, **case)
        return [" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "report.pdf").pages]

    return read


def test_with_no_episode(pages):
    first, *rest = pages()
    for phrase in ("No bleeding episode found", "100 % of the case measured", "test model", "not clinically validated"):
        assert phrase in first
    assert len(rest) == 1
    assert "quick look" not in first.lower() and "--bench" not in first


@pytest.mark.parametrize(("share", "shown"), [(0.001, False), (0.01, True)])
def test_the_bloodiest_moment_is_shown_unless_it_is_a_speck(pages, share, shown):
    assert ("The most blood in view" in pages(summary=Summary(max_occupancy=share, peak_s=1))[0]) == shown


def test_the_first_page_ranks_the_episodes_and_says_why(pages):
    first, *rest = pages(episodes=3)
    assert "2 likely bleeds, and 1 possible" in first
    assert "The clearest, episode 3, began at 6:45, lasted 1 min and covered up to 30 % of the view." in first
    assert re.findall(r"Episode (\d+) · (\w+)", first) == [("3", "likely"), ("2", "likely"), ("1", "possible")]
    assert first.count("Fresh blood appeared") == 3
    assert "Before 6:43.0 Peak 7:45.0 End 7:45.0" in first
    assert not re.search(r"px|p95", first) and "sighting" not in " ".join([first, *rest]).lower()
    for phrase in ("Where blood was seen", "52 000", "ab" * 32, "It misses thin films."):
        assert phrase in " ".join(rest)
    assert not re.search(r"\bm[lL]\b|millilit", " ".join([first, *rest]))


@pytest.mark.parametrize(("score", "shown"), [(0.57, "0.57"), (0.29, "0.29"), (0.4999999, "0.49"), (1.0, "1.00")])
def test_a_score_is_rounded_down_exactly(score, shown):
    assert f"Score {shown};" in _describe_reason(Episode.model_construct(score=score))


def test_of_sixty_the_first_page_shows_the_clearest_and_the_details_all(pages):
    first, second, *rest = pages(episodes=60, seconds=4 * 3600)
    assert "4 clearest of 60" in first and "Episode 3 ·" in first
    assert "All episodes" in second
    detailed = list(map(int, re.findall(r"Episode (\d+) ·", " ".join(rest))))
    assert (detailed[0], detailed[-1], sorted(detailed)) == (3, 1, list(range(1, 61)))


@pytest.mark.parametrize(
    "name", ["Łódź Şişli Ångström Őrs Țară", "Χολοκυστεκτομή", "Їжак Ђорђе Щукин", "<b>A & B</i> <img src='x'/> &amp;"]
)
def test_users_text_is_printed_as_typed(pages, name):
    typed = unicodedata.normalize("NFD", name)
    first, second = pages(title=typed, notices=[typed + "\0"], model=Model(name=typed, limits=[typed]))[:2]
    assert first.count(name) == 3
    assert name in second


@pytest.mark.parametrize("name", ["胆囊切除术", "たなか手術", "담낭절제술", "腹腔鏡 Łódź 수술"])
def test_chinese_japanese_and_korean_text_has_a_font(pages, name):
    first, second = pages(title=name)
    assert name in first and name in second


def test_long_text_does_not_push_anything_off_the_first_page(pages):
    long = "W" * 5000
    case = {"title": long, "notices": [long] * 50, "model": Model(name=long, licence=long, limits=[long])}
    first = pages(episodes=6, outside=(0, 70), settings=Settings(quick_look=True), **case)[0]
    assert "Episode 6 ·" in first and "48 more notes" in first


def test_it_says_what_was_not_measured(pages):
    notices = ["The file is cut short.", "The recording is in stereo.", "This is a quick look."]
    first = pages(outside=(0, 240), settings=Settings(quick_look=True), notices=notices)[0]
    assert first.lower().count("quick look") == 1
    for phrase in ("60 % of the case measured", "outside the body for 4 min", "--bench", "box"):
        assert phrase in first
    assert "99 % of the case measured" in pages(outside=(0, 0.5))[0]


@pytest.mark.parametrize(
    ("outside", "headline"), [((0, 600), "Nothing could be measured"), ((0, 0), "Blood was not looked for")]
)
def test_no_figures_never_reads_as_no_bleeding(pages, outside, headline):
    first = pages(outside=outside, summary=Summary(), instruments=InstrumentFigures())[0]
    assert headline in first
    assert "says nothing about bleeding" in first and "– likely bleeds" in first


def test_blood_in_view_alone_is_shown(pages):
    first = pages(sightings=[Sighting(start_s=60, end_s=90, max_occupancy=0.1, pattern="static")])[0]
    assert "Blood in view, but no episode found" in first and "Blood in view · 1:00–1:30" in first
    assert "Before 0:58.0" in first and "for 30 s in all" in first


def test_the_earlier_detector_does_not_rule_bleeding_out(pages):
    first = pages(format=1)[0]
    assert "Bleeding is not ruled out" in first and "earlier detector" in first


def test_a_chosen_time_range_with_no_figures_and_no_key_frame_is_shown(pages):
    second = pages(stretches=[Episode(start_s=5, end_s=5, source=None)], key_frame=lambda time_s: None)[1]
    assert "Time range 1" in second and "no picture kept" in second and "not measured" in second


def test_a_key_frame_from_another_time_is_not_shown_for_an_episode(pages):
    assert "no picture kept" in pages(episodes=1, key_frame=lambda time_s: key_frame(time_s + 60))[0]


@pytest.mark.parametrize(
    ("formatter", "number", "expected"),
    [
        (format_time, 59.99, "0:59"),
        (format_time, 3725, "1:02:05"),
        (format_percent, 0.00001, "< 0.1 %"),
        (format_percent, 0.0999, "10 %"),
        (words.format_duration, 0.44, "0.4 s"),
        (words.format_duration, 59.7, "1 min"),
        (words.format_duration, 165, "2 min 45 s"),
        (words.format_duration, 7190, "2 h"),
    ],
)
def test_numbers_in_words(formatter, number, expected):
    assert formatter(number).replace("\u00a0", " ") == expected
