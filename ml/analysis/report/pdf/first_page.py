"""The PDF's first page: headline, timeline and key moments."""

from collections.abc import Sequence
from typing import NamedTuple

from reportlab.platypus import Flowable, KeepInFrame, Spacer

from ml.analysis.report import words
from ml.analysis.report.curves import Curves
from ml.analysis.report.pdf import theme
from ml.analysis.report.pdf.charts import timeline_chart
from ml.analysis.report.pdf.pictures import FrameRenderer
from ml.analysis.report.pdf.theme import SMALL, WIDTH, layout_table, padding, paragraph, single_line
from ml.analysis.report.style import format_percent, format_time
from ml.analysis.report.types import Episode, Report, Sighting
from ml.analysis.store import BLOOD_IN_VIEW
from ml.view import Geometry

MAX_CARDS = 4
MAX_NOTICES = 2
TEXT_WIDTH, FRAME_GAP, ROW_GAP = 140, 3, 8


class Card(NamedTuple):
    time_s: float
    title: str
    description: str
    period: Episode | Sighting | None = None


def first_page(report: Report, curves: Curves, images: FrameRenderer) -> Flowable:
    best = [number for number, _ in words.rank_by_score(report.episodes, MAX_CARDS)]
    marks = {str(number): episode for number, episode in enumerate(report.episodes, 1)}
    possible = [name for name, episode in marks.items() if not episode.likely]
    page = first_page_header(report, words.headline(report), words.describe_findings(report), key_statistics(report))
    page += [Spacer(0, 14), timeline_chart(report, curves, marks, list(map(str, best)), possible=possible)]
    if cards := model_cards(report, best, images.geometry):
        note = "Everything detected as blood is outlined in blue."
        if len(report.episodes) > len(best):
            note += f" These are the {len(best)} clearest of {len(report.episodes)} episodes; the next page lists all."
        page += [paragraph("Moments to look at", theme.HEADING), paragraph(note, theme.INTRO), card_rows(cards, images)]
    return KeepInFrame(WIDTH, theme.HEIGHT, page, mode="shrink")


def card_rows(cards: Sequence[Card], images: FrameRenderer) -> Flowable:
    """Lay out one row for each card: its text, then its key frames."""
    width = (WIDTH - TEXT_WIDTH) / 3
    size = images.fit_size(width - FRAME_GAP, 90 if len(cards) < 3 else 70)
    rows = []
    for card in cards:
        frames = [images.key_frame(time_s, size, caption) for time_s, caption in _card_frames(card, images)]
        text = [paragraph(card.title, theme.STRONG), paragraph(card.description, SMALL)]
        rows.append([text, *frames, *[""] * (3 - len(frames))])
    style = [("RIGHTPADDING", (0, 0), (0, -1), 8), *padding(bottom=ROW_GAP)]
    return layout_table(rows, [WIDTH - 3 * (size[0] + FRAME_GAP), *[size[0] + FRAME_GAP] * 3], *style)


def key_statistics(report: Report) -> list[tuple[str, str]]:
    summary, likely = report.summary, sum(episode.likely for episode in report.episodes)
    peak = f", at {format_time(summary.peak_s)}" if summary.peak_s is not None and summary.max_occupancy else ""
    return [
        (words.MISSING if summary.max_occupancy is None else str(likely), words.pluralize(likely, "likely bleed")),
        (words.format_value(summary.bleeding_s, words.format_duration), "of likely bleeding"),
        (words.format_value(summary.max_occupancy, format_percent), f"most blood in view{peak}"),
        (words.measured_share(report), "of the case measured"),
    ]


def first_page_header(report: Report, headline: str, lead: str, figures: Sequence[tuple[str, str]]) -> list[Flowable]:
    video = report.video
    duration, model = words.format_duration(video.duration_s), single_line(report.model.name, 80)
    about = f"{duration}  ·  {video.width} × {video.height}  ·  model: {model}"
    return [
        layout_table(
            [[[paragraph(single_line(report.title, 150) or "Case report", theme.TITLE), paragraph(about, theme.NOTE)]]],
            [WIDTH],
            ("LINEBELOW", (0, 0), (-1, -1), 1, theme.INK),
            *padding(bottom=7),
        ),
        paragraph(headline, theme.HEADLINE),
        paragraph(lead, theme.LEAD),
        *_warning_box(report),
        Spacer(0, 10),
        theme.stat_tiles(figures),
    ]


def _warning_box(report: Report) -> list[Flowable]:
    lines = [paragraph(rest, SMALL, lead_in) for lead_in, rest in words.cautions(report)]
    notices = sorted(report.notices, key=lambda notice: "quick look" not in notice)  # a quick look is always shown
    lines += [paragraph(single_line(notice, 250), SMALL, "Note.") for notice in notices[:MAX_NOTICES]]
    if (more := len(report.notices) - MAX_NOTICES) > 0:
        lines.append(paragraph(f"See “This analysis” for {words.format_count(more, 'more note')}.", SMALL))
    if not lines:
        return []
    style = [("BACKGROUND", (0, 0), (-1, -1), theme.CAUTION), ("LINEBEFORE", (0, 0), (0, -1), 2, theme.SIGHTING)]
    return [Spacer(0, 8), layout_table([[lines]], [WIDTH], *style, *padding(left=10, right=8, top=5, bottom=6))]


def model_cards(report: Report, numbers: list[int], geometry: Geometry) -> list[Card]:
    """Return cards for the numbered episodes, or else for the periods with most blood in view, or else its peak."""
    cards = []
    for number in numbers:
        episode = report.episodes[number - 1]
        title, description = words.episode_title("Episode", number, episode), words.describe_period(episode, geometry)
        cards.append(Card(episode.peak_s or episode.start_s, title, description, episode))
    for _, sighting in [] if cards else words.rank_by_size(report.sightings, MAX_CARDS):
        time_s, title = sighting.peak_s or sighting.start_s, f"Blood in view  ·  {words.format_range(sighting)}"
        cards.append(Card(time_s, title, words.describe_period(sighting, geometry), sighting))
    summary, peak = report.summary, report.summary.max_occupancy or 0
    # No key frame is stored for a tiny amount of blood.
    if not cards and summary.peak_s is not None and peak >= BLOOD_IN_VIEW:
        description = f"It covered {format_percent(peak)} of the view."
        cards.append(Card(summary.peak_s, f"The most blood in view  ·  {format_time(summary.peak_s)}", description))
    return cards


def _card_frames(card: Card, images: FrameRenderer) -> list[tuple[float, str]]:
    """Return the times and captions of a card's frames. The peak alone can mislead: model errors peak too."""
    if card.period is None:
        return [(card.time_s, "")]
    before_s = images.time_before(card.period.start_s)
    first = (card.period.start_s, "Start") if before_s is None else (before_s, "Before")
    return [first, (card.time_s, "Peak"), (card.period.end_s, "End")]
