"""The page that a surgeon leaves with: the case as reviewed. What does not fit follows on further pages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from reportlab.platypus import Flowable, KeepInFrame, PageBreak, Spacer

from ml.analysis.report.log import TIMELINE_POINTS
from ml.analysis.report.pdf import theme, words
from ml.analysis.report.pdf.charts import timeline
from ml.analysis.report.pdf.document import build
from ml.analysis.report.pdf.first_page import COLUMNS, Card, card_grid, case_tiles, model_cards, opening
from ml.analysis.report.pdf.pictures import Pictures
from ml.analysis.report.pdf.theme import HEADING, HEIGHT, INTRO, SMALL, WIDTH, listing, plain, text
from ml.analysis.report.style import clock, percent
from ml.analysis.report.timeline import Timeline
from ml.analysis.report.types import Report, Sighting, Span
from ml.analysis.review import Remark, ReviewedEpisode

MOST_ROWS, MOST_COMMENTS, BRIEF = 6, 3, 160  # on the first page; BRIEF is in letters


def write_summary(
    file: BinaryIO,
    report: Report,
    entries: Sequence[ReviewedEpisode],
    comments: Sequence[Remark],
    curves: Timeline,
    pictures: Pictures,
) -> None:
    """`comments` are those on the case as a whole."""
    standing = [entry for entry in entries if entry.stands]
    first = sorted(entries, key=_rank)[:MOST_ROWS]
    featured = [entry for entry in first if entry.stands]
    said = [(f"Episode {e.label}, ", one) for e in entries if e.review for one in e.review.comments]
    said += [("" if one.time_s is None else f"At {clock(one.time_s)}, ", one) for one in comments]
    is_cut = len(entries) > MOST_ROWS or len(said) > MOST_COMMENTS or any(len(one.text) > BRIEF for _, one in said)

    lanes = timeline(
        report,
        curves.curves(TIMELINE_POINTS),
        {entry.label: _span(entry) for entry in standing},
        [entry.label for entry in featured],
        rejected=[_span(entry) for entry in entries if entry.verdict == "rejected"],
    )
    page = [*_opening(report, entries), Spacer(0, 12), lanes]
    if first:
        page += [Spacer(0, 8), _table([entry for entry in entries if entry in first])]
    page += _comments(said[:MOST_COMMENTS], BRIEF)
    if is_cut:
        chosen = f"These are {MOST_ROWS} of {len(entries)}, confirmed and large ones first. " * (
            len(entries) > MOST_ROWS
        )
        page += [Spacer(0, 4), text(f"{chosen}The next page has every episode and comment in full.", theme.NOTE)]
    cards = [_card(entry, curves) for entry in entries if entry in featured]
    if cards := cards or ([] if entries else model_cards(report, [], pictures.geometry)[:COLUMNS]):
        page += [text("Moments to look at", HEADING), text("What the model took for blood is outlined in blue.", INTRO)]
        page.append(card_grid(cards, pictures, page))

    story: list[Flowable] = [KeepInFrame(WIDTH, HEIGHT, page, mode="shrink")]
    if is_cut:
        story += [PageBreak(), text("The whole review", HEADING), *([_table(entries)] if entries else [])]
        story += _comments(said, None)
    build(file, report.title, story)


def _rank(entry: ReviewedEpisode) -> tuple[bool, bool, float]:
    """Confirmed before unreviewed before rejected, and among those a person's own, then the largest."""
    size = (entry.model.max_occupancy or 0) if entry.model else 1
    return not entry.stands, entry.verdict != "confirmed", -size


def _span(entry: ReviewedEpisode) -> Span:
    return Span(start_s=entry.start_s, end_s=entry.end_s)


def _opening(report: Report, entries: Sequence[ReviewedEpisode]) -> list[Flowable]:
    if not (judged := [entry for entry in entries if entry.verdict != "unreviewed"]):
        unreviewed = " No episode has been reviewed yet." if report.episodes else ""
        return opening(report, words.headline(report), words.findings(report) + unreviewed, case_tiles(report))
    standing = [entry for entry in entries if entry.stands]
    waiting = sum(entry.verdict == "unreviewed" for entry in standing)
    headline = words.counted(len(standing), "bleeding episode")
    headline += f", {waiting} not yet reviewed" if waiting else " confirmed"
    tiles = case_tiles(report)
    tiles[:2] = [
        (str(len(standing)), f"{words.plural(len(standing), 'episode')} after review"),
        (tiles[0][0], "found by the model"),
    ]
    story = " ".join(_story(report, judged))
    return opening(report, headline if standing else "No bleeding episode after review", story, tiles)


def _story(report: Report, judged: Sequence[ReviewedEpisode]) -> Iterator[str]:
    if report.summary.max_occupancy is None:
        yield "The model could measure no blood in this recording."
    else:
        yield f"The model found {words.counted(len(report.episodes), 'episode') if report.episodes else 'no episode'}."
    done = Counter(e.verdict if e.model else "added" for e in judged if e.model or e.stands)
    if deeds := [f"{deed} {done[deed]}" for deed in ("confirmed", "rejected", "added") if done[deed]]:
        yield f"The review {words.listed(deeds)}."
    reviews = [entry.review for entry in judged if entry.review]
    names = [plain(name, 40) for name in dict.fromkeys(review.reviewer for review in reviews) if name][:5]
    latest = max(review.reviewed_at for review in reviews)
    date = f"{latest.day}\u00a0{latest:%B}\u00a0{latest.year}"
    yield f"Reviewed{' by ' if names else ''}{words.listed(names)}; last changed {date}."


def _table(entries: Sequence[ReviewedEpisode]) -> Flowable:
    rows = [
        [entry.label, words.when(_span(entry)), text(_review(entry), SMALL), text(_finding(entry), SMALL)]
        for entry in entries
    ]
    return listing(["Episode", "Time", "Review", "The model's finding"], rows, [2, 4.4, 8, 11], 4)


def _review(entry: ReviewedEpisode) -> str:
    if entry.review is None or entry.verdict == "unreviewed":
        return "Not reviewed"
    review, deed = entry.review, entry.verdict.capitalize()
    if entry.stands and entry.origin == "added":
        deed = "Added"
    elif entry.stands and review.start_s is not None:
        deed = "Confirmed and trimmed"
    by = f" by {plain(review.reviewer, 40)}" if review.reviewer else ""
    return deed + by + (", on another analysis" if entry.carried_over else "")


def _finding(entry: ReviewedEpisode) -> str:
    if (model := entry.model) is None:
        return "Not found by this analysis"
    most = words.shown(model.max_occupancy, percent)
    times = "" if _is_whole(entry) else f", {words.when(model)}"
    return f"{words.PATTERNS[model.pattern]}{times}, up to {most} of the view"


def _is_whole(entry: ReviewedEpisode) -> bool:
    return entry.model is not None and (entry.model.start_s, entry.model.end_s) == (entry.start_s, entry.end_s)


def _comments(said: Sequence[tuple[str, Remark]], most: int | None) -> Iterator[Flowable]:
    for place, (about, one) in enumerate(said):
        yield Spacer(0, 3 if place else 9)
        yield text(one.text, SMALL, f"{about}{one.author or 'a former user'}:", most or len(one.text))


def _card(entry: ReviewedEpisode, curves: Timeline) -> Card:
    model, title = entry.model, f"Episode {entry.label}  ·  {words.when(_span(entry))}"
    if model and model.peak_s is not None and entry.start_s <= model.peak_s <= entry.end_s:
        peak_s = model.peak_s
    else:
        peak_s = curves.peak_s(entry.start_s, entry.end_s)
    return Card(peak_s, title, _review(entry), model if _is_whole(entry) else Sighting(**dict(_span(entry))))
