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

COLUMNS, MOST_CARDS = 3, 6
MOST_NOTICES = 2
GAP = 12
APART_S = 2  # frames that are closer would show the same
CAPTION, ROW_CAPTION = 62, 42  # the height of the words that go with a picture


class Card(NamedTuple):
    time_s: float
    title: str
    story: str
    mark: Episode | Sighting | None = None


def first_page(report: Report, curves: Curves, pictures: Pictures) -> Flowable:
    largest = [number for number, _ in words.largest(report.episodes, MOST_CARDS)]
    marks = {str(number): episode for number, episode in enumerate(report.episodes, 1)}
    page = opening(report, words.headline(report), words.findings(report), case_tiles(report))
    page += [Spacer(0, 14), timeline(report, curves, marks, list(map(str, largest)))]
    if cards := model_cards(report, largest, pictures.geometry):
        note = "All that was taken for blood is outlined in blue."
        if largest:
            note += " An episode's figure counts only its own new blood."
        if largest and len(cards) < COLUMNS:
            note += " The white ring marks its source."
        if len(report.episodes) > len(largest):
            note += (
                f" These are the {len(largest)} largest of {len(report.episodes)} episodes; the next page lists all."
            )
        page += [text("Moments to look at", theme.HEADING), text(note, theme.INTRO)]
        page.append(card_grid(cards, pictures, page))
    return KeepInFrame(WIDTH, HEIGHT, page, mode="shrink")


def card_grid(cards: list[Card], pictures: Pictures, above: Sequence[Flowable]) -> Flowable:
    """Takes the rest of the page."""
    used = sum(part.wrap(WIDTH, HEIGHT)[1] + part.getSpaceBefore() + part.getSpaceAfter() for part in above)
    return (_rows if len(cards) < COLUMNS else _columns)(cards, pictures, HEIGHT - used)


def case_tiles(report: Report) -> list[tuple[str, str]]:
    summary, episodes, sightings = report.summary, len(report.episodes), len(report.sightings)
    measured = summary.max_occupancy is not None
    peak = f", at {clock(summary.peak_s)}" if summary.peak_s is not None and summary.max_occupancy else ""
    return [
        (str(episodes) if measured else words.MISSING, f"{words.plural(episodes, 'episode')} of spreading"),
        (str(sightings) if measured else words.MISSING, f"{words.plural(sightings, 'sighting')} of blood"),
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


def model_cards(report: Report, largest: list[int], geometry: Geometry) -> list[Card]:
    """The largest episodes; where there is room, the sightings that they do not show; else the bloodiest moment."""
    cards = []
    for number in largest:
        episode = report.episodes[number - 1]
        title = f"Episode {number}  ·  {words.when(episode)}"
        cards.append(Card(episode.peak_s or episode.start_s, title, words.tell_episode(episode, geometry), episode))
    for _, sighting in words.largest(report.sightings):
        if len(cards) == MOST_CARDS:
            break
        time_s = sighting.peak_s or sighting.start_s
        if not any(episode.start_s - 2 <= time_s <= episode.end_s + 2 for episode in report.episodes):
            cards.append(Card(time_s, f"Sighting  ·  {words.when(sighting)}", words.tell_sighting(sighting), sighting))
    summary, most = report.summary, report.summary.max_occupancy or 0
    # No picture is kept of a mere speck.
    if not cards and summary.peak_s is not None and most >= BLOOD_IN_VIEW:
        story = f"It covered {percent(most)} of the view."
        cards.append(Card(summary.peak_s, f"The most blood in view  ·  {clock(summary.peak_s)}", story))
    return sorted(cards, key=lambda card: card.mark.start_s if card.mark else card.time_s)


def _rows(cards: list[Card], pictures: Pictures, room: float) -> Flowable:
    """One or two cards have room for a strip of frames each."""
    height = max(60, min(190, room / len(cards) - ROW_CAPTION))
    across = min(4, max(2, round(WIDTH / pictures.fit(WIDTH, height)[0])))
    size = pictures.fit((WIDTH + 4) / across - 4, height)
    rows = []
    for card in cards:
        source = card.mark.source if isinstance(card.mark, Episode) else None
        frames = [
            pictures.key_frame(time_s, size, caption, source if caption == "Start" else None)
            for time_s, caption in sorted(_moments(card)[:across])
        ]
        strip = grid([frames], [size[0] + 4] * (len(frames) - 1) + [size[0]], *padding(top=4, bottom=10))
        rows.append([[text(card.title, STRONG), text(card.story, SMALL), strip]])
    return grid(rows, [WIDTH])


def _moments(card: Card) -> list[tuple[float, str]]:
    """Times and their captions, the most telling first. A peak alone can mislead: it is where a model errs most."""
    if card.mark is None:
        return [(card.time_s, "")]
    start, end = card.mark.start_s, card.mark.end_s
    moments = [(card.time_s, "Peak"), (start, "Start")] if card.time_s > start else [(start, "Start")]
    for time_s, caption in (((start + end) / 2, ""), (end, "End")):
        if all(abs(time_s - other) >= APART_S for other, _ in moments):
            moments.append((time_s, caption))
    return moments


def _columns(cards: list[Card], pictures: Pictures, room: float) -> Flowable:
    width = (WIDTH + GAP) / COLUMNS
    size = pictures.fit(width - GAP, max(60, room / -(-len(cards) // COLUMNS) - CAPTION))
    cells = [
        [pictures.key_frame(card.time_s, size), Spacer(0, 3), text(card.title, STRONG), text(card.story, SMALL)]
        for card in cards
    ]
    rows = [(cells[first:] + [[]] * COLUMNS)[:COLUMNS] for first in range(0, len(cells), COLUMNS)]
    gaps = [("RIGHTPADDING", (0, 0), (-2, -1), GAP), *padding(bottom=8)]
    return grid(rows, [width] * (COLUMNS - 1) + [width - GAP], *gaps)
