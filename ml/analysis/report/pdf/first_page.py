"""The page that a busy surgeon reads."""

from collections.abc import Sequence
from typing import NamedTuple

from reportlab.platypus import Flowable, KeepInFrame, Spacer

from ml.analysis.report.curves import Curves
from ml.analysis.report.pdf import theme, words
from ml.analysis.report.pdf.charts import timeline
from ml.analysis.report.pdf.pictures import Pictures
from ml.analysis.report.pdf.theme import HEIGHT, NOTE, SMALL, STRONG, WIDTH, grid, padding, plain, text
from ml.analysis.report.style import clock, percent
from ml.analysis.report.types import Episode, Report, Sighting
from ml.analysis.store import BLOOD_IN_VIEW
from ml.view import Geometry

MAX_CARDS = 4
MOST_NOTICES = 2
APART_S = 2  # frames that are closer would show the same
TEXT_WIDTH, FRAME_GAP, ROW_GAP = 140, 3, 8


class Card(NamedTuple):
    time_s: float
    title: str
    story: str
    mark: Episode | Sighting | None = None


def first_page(report: Report, curves: Curves, pictures: Pictures) -> Flowable:
    best = [number for number, _ in words.ranked(report.episodes, MAX_CARDS)]
    marks = {str(number): episode for number, episode in enumerate(report.episodes, 1)}
    possible = [name for name, episode in marks.items() if not episode.likely]
    page = opening(report, words.headline(report), words.findings(report), case_tiles(report))
    page += [Spacer(0, 14), timeline(report, curves, marks, list(map(str, best)), possible=possible)]
    if cards := model_cards(report, best, pictures.geometry):
        note = "All that was taken for blood is outlined in blue."
        if len(report.episodes) > len(best):
            note += f" These are the {len(best)} clearest of {len(report.episodes)} episodes; the next page lists all."
        page += [text("Moments to look at", theme.HEADING), text(note, theme.INTRO), card_rows(cards, pictures)]
    return KeepInFrame(WIDTH, HEIGHT, page, mode="shrink")


def card_rows(cards: Sequence[Card], pictures: Pictures) -> Flowable:
    """Lay out one row for each card: its words, then its frames."""
    width = (WIDTH - TEXT_WIDTH) / 3
    size = pictures.fit(width - FRAME_GAP, 90)
    rows = []
    for card in cards:
        frames = [pictures.key_frame(time_s, size, caption) for time_s, caption in _moments(card, pictures)]
        rows.append([[text(card.title, STRONG), text(card.story, SMALL)], *frames, *[""] * (3 - len(frames))])
    style = [("RIGHTPADDING", (0, 0), (0, -1), 8), *padding(bottom=ROW_GAP)]
    return grid(rows, [WIDTH - 3 * (size[0] + FRAME_GAP), *[size[0] + FRAME_GAP] * 3], *style)


def case_tiles(report: Report) -> list[tuple[str, str]]:
    summary, likely = report.summary, sum(episode.likely for episode in report.episodes)
    peak = f", at {clock(summary.peak_s)}" if summary.peak_s is not None and summary.max_occupancy else ""
    return [
        (words.MISSING if summary.max_occupancy is None else str(likely), words.plural(likely, "likely bleed")),
        (words.shown(summary.bleeding_s, words.length), "of likely bleeding"),
        (words.shown(summary.max_occupancy, percent), f"most blood in view{peak}"),
        (words.measured_share(report), "of the case measured"),
    ]


def opening(report: Report, headline: str, lead: str, figures: Sequence[tuple[str, str]]) -> list[Flowable]:
    video = report.video
    about = (
        f"{words.length(video.duration_s)}  ·  {video.width} × {video.height}  ·  model: {plain(report.model.name, 80)}"
    )
    return [
        grid(
            [[[text(plain(report.title, 150) or "Case report", theme.TITLE), text(about, NOTE)]]],
            [WIDTH],
            ("LINEBELOW", (0, 0), (-1, -1), 1, theme.INK),
            *padding(bottom=7),
        ),
        text(headline, theme.HEADLINE),
        text(lead, theme.LEAD),
        *_cautions(report),
        Spacer(0, 10),
        theme.tiles(figures),
    ]


def _cautions(report: Report) -> list[Flowable]:
    lines = [text(rest, SMALL, lead_in) for lead_in, rest in words.cautions(report)]
    lines += [text(plain(notice, 250), SMALL, "Note.") for notice in report.notices[:MOST_NOTICES]]
    if (more := len(report.notices) - MOST_NOTICES) > 0:
        lines.append(text(f"See “This analysis” for {words.counted(more, 'more note')}.", SMALL))
    if not lines:
        return []
    style = [("BACKGROUND", (0, 0), (-1, -1), theme.CAUTION), ("LINEBEFORE", (0, 0), (0, -1), 2, theme.SIGHTING)]
    return [Spacer(0, 8), grid([[lines]], [WIDTH], *style, *padding(left=10, right=8, top=5, bottom=6))]


def model_cards(report: Report, numbers: list[int], geometry: Geometry) -> list[Card]:
    """Return cards for the numbered episodes, then for other blood in view, or else for the bloodiest moment."""
    cards = []
    for number in numbers:
        episode = report.episodes[number - 1]
        story = words.tell_episode(episode, geometry)
        cards.append(Card(episode.peak_s or episode.start_s, words.title("Episode", number, episode), story, episode))
    for _, sighting in words.largest(report.sightings):
        if len(cards) == MAX_CARDS:
            break
        time_s, title = sighting.peak_s or sighting.start_s, f"Blood in view  ·  {words.when(sighting)}"
        if not any(one.start_s - APART_S <= time_s <= one.end_s + APART_S for one in report.episodes):
            cards.append(Card(time_s, title, words.tell_sighting(sighting), sighting))
    summary, most = report.summary, report.summary.max_occupancy or 0
    # No picture is kept of a mere speck.
    if not cards and summary.peak_s is not None and most >= BLOOD_IN_VIEW:
        story = f"It covered {percent(most)} of the view."
        cards.append(Card(summary.peak_s, f"The most blood in view  ·  {clock(summary.peak_s)}", story))
    return cards


def _moments(card: Card, pictures: Pictures) -> list[tuple[float, str]]:
    """Return the times and captions of a card's frames. A peak alone can mislead: it is where a model errs most."""
    if card.mark is None:
        return [(card.time_s, "")]
    before_s = pictures.before(card.mark.start_s)
    first = (card.mark.start_s, "Start") if before_s is None else (before_s, "Before")
    return [first, (card.time_s, "Peak"), (card.mark.end_s, "End")]
