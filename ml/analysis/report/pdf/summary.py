"""The page that a surgeon leaves with: the case as reviewed. What does not fit follows on further pages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from reportlab.platypus import Flowable, KeepInFrame, PageBreak, Spacer

from ml.analysis.report.log import TIMELINE_POINTS
from ml.analysis.report.pdf import theme, words
from ml.analysis.report.pdf.charts import timeline
from ml.analysis.report.pdf.document import build
from ml.analysis.report.pdf.first_page import Card, card_rows, case_tiles, model_cards, opening
from ml.analysis.report.pdf.pictures import Pictures
from ml.analysis.report.pdf.theme import HEADING, HEIGHT, INTRO, SMALL, WIDTH, listing, plain, text
from ml.analysis.report.style import clock, percent
from ml.analysis.report.timeline import Timeline
from ml.analysis.report.types import Report, Sighting
from ml.analysis.review import Remark, ReviewedEpisode, covered_s

MOST_ROWS, MOST_COMMENTS, BRIEF = 6, 3, 160  # on the first page; BRIEF is in letters
FIRST_CARDS, MAX_CARDS = 3, 30  # episodes with pictures: on the first page, and in all


def write_summary(
    file: BinaryIO,
    report: Report,
    entries: Sequence[ReviewedEpisode],
    comments: Sequence[Remark],
    curves: Timeline,
    pictures: Pictures,
) -> None:
    """`comments` are those on the case as a whole."""
    ranked = sorted(entries, key=_rank)
    first = ranked[:MOST_ROWS]
    standing = [entry for entry in ranked if entry.counts or entry.needs_review]
    said = [(f"Episode {e.label}, ", one) for e in entries if e.review for one in e.review.comments]
    said += [("" if one.time_s is None else f"At {clock(one.time_s)}, ", one) for one in comments]
    is_cut = len(entries) > MOST_ROWS or len(said) > MOST_COMMENTS or any(len(one.text) > BRIEF for _, one in said)

    lanes = timeline(
        report,
        curves.curves(TIMELINE_POINTS),
        {entry.label: entry.span for entry in standing},
        [entry.label for entry in standing[:MOST_ROWS]],
        rejected=[entry.span for entry in entries if entry.verdict == "rejected"],
        possible=[entry.label for entry in standing if not entry.counts],
    )
    page = [*_opening(report, entries), Spacer(0, 12), lanes]
    if first:
        page += [Spacer(0, 8), _table(first)]
    page += _comments(said[:MOST_COMMENTS], BRIEF)
    if is_cut:
        chosen = f"These are {MOST_ROWS} of {len(entries)}, confirmed and likely ones first. " * (
            len(entries) > MOST_ROWS
        )
        page += [Spacer(0, 4), text(f"{chosen}The next page has every episode and comment in full.", theme.NOTE)]
    cards = [_card(entry, curves) for entry in standing[:MAX_CARDS]]
    if cards := cards or ([] if entries else model_cards(report, [], pictures.geometry)[:FIRST_CARDS]):
        page += [text("Moments to look at", HEADING), text("What the model took for blood is outlined in blue.", INTRO)]
        page.append(card_rows(cards[:FIRST_CARDS], pictures))

    story: list[Flowable] = [KeepInFrame(WIDTH, HEIGHT, page, mode="shrink")]
    if is_cut:
        story += [PageBreak(), text("The whole review", HEADING), *([_table(ranked)] if entries else [])]
        story += _comments(said, None)
    if more := cards[FIRST_CARDS:]:
        story += [*([] if is_cut else [PageBreak()]), text("More moments", HEADING), card_rows(more, pictures)]
    build(file, report.title, story)


def _rank(entry: ReviewedEpisode) -> tuple[bool, bool, bool, float]:
    """Sort confirmed, likely, possible and then rejected episodes; within each, a person's own and then by score."""
    score = (entry.model.score or entry.model.max_occupancy or 0) if entry.model else 1
    return not entry.counts, entry.verdict != "confirmed", not entry.needs_review, -score


def _opening(report: Report, entries: Sequence[ReviewedEpisode]) -> list[Flowable]:
    if not (judged := [entry for entry in entries if entry.verdict != "unreviewed"]):
        unreviewed = " No episode has been reviewed yet." if report.episodes else ""
        return opening(report, words.headline(report), words.findings(report) + unreviewed, case_tiles(report))
    counted = [entry for entry in entries if entry.counts]
    is_known = counted or report.summary.max_occupancy is not None
    tiles = case_tiles(report)
    tiles[:2] = [
        (str(len(counted)) if is_known else words.MISSING, f"{words.plural(len(counted), 'episode')} after review"),
        (words.length(covered_s(e.span for e in counted)) if is_known else words.MISSING, "of bleeding after review"),
    ]
    headline = _headline(report, entries) if is_known else words.headline(report)
    return opening(report, headline, " ".join(_story(report, judged)), tiles)


def _headline(report: Report, entries: Sequence[ReviewedEpisode]) -> str:
    counted = sum(entry.counts for entry in entries)
    likely = sum(entry.needs_review and entry.counts for entry in entries)
    possible = sum(entry.needs_review and not entry.counts for entry in entries)
    if counted:
        state = f", {likely} not yet reviewed" if likely else " confirmed"
        return words.counted(counted, "bleeding episode") + state + (f"; {possible} more possible" if possible else "")
    if possible:
        return f"{words.counted(possible, 'possible episode')}, not yet reviewed"
    if report.sightings:
        return "Blood in view, but no episode after review"
    return (
        "No episode after review, but bleeding is not ruled out"
        if report.format == 1
        else "No bleeding episode after review"
    )


def _story(report: Report, judged: Sequence[ReviewedEpisode]) -> Iterator[str]:
    if report.summary.max_occupancy is None:
        yield "The model could measure no blood in this recording."
    else:
        finder = "The earlier detector, which missed most real bleeds," if report.format == 1 else "The model"
        yield f"{finder} found {words.counted(len(report.episodes), 'episode') if report.episodes else 'no episode'}."
    done = Counter("added" if e.origin == "added" and e.counts else e.verdict for e in judged)
    if deeds := [f"{deed} {done[deed]}" for deed in ("confirmed", "rejected", "added") if done[deed]]:
        yield f"The review {words.listed(deeds)}."
    reviews = [entry.review for entry in judged if entry.review]
    names = [plain(name, 40) for name in dict.fromkeys(review.reviewer for review in reviews) if name][:5]
    latest = max(review.reviewed_at for review in reviews)
    date = f"{latest.day}\u00a0{latest:%B}\u00a0{latest.year}"
    yield f"Reviewed{' by ' if names else ''}{words.listed(names)}; last changed {date}."


def _table(entries: Sequence[ReviewedEpisode]) -> Flowable:
    rows = [
        [
            entry.label,
            words.when(entry.span),
            _most_blood(entry),
            text(_review(entry), SMALL),
            text(_finding(entry), SMALL),
        ]
        for entry in entries
    ]
    return listing(["Episode", "Time", "Most blood", "Review", "The model's finding"], rows, [2, 3.8, 2.8, 6, 11], 5)


def _review(entry: ReviewedEpisode) -> str:
    if entry.review is None or entry.verdict == "unreviewed":
        return "Not reviewed, so not counted" if entry.likely is False else "Not reviewed"
    review, deed = entry.review, entry.verdict.capitalize()
    if entry.counts and entry.origin == "added":
        deed = "Added"
    elif entry.counts and review.start_s is not None:
        deed = "Confirmed and trimmed"
    by = f" by {plain(review.reviewer, 40)}" if review.reviewer else ""
    return deed + by + (", on another analysis" if entry.carried_over else "")


def _most_blood(entry: ReviewedEpisode) -> str:
    return words.shown(entry.figures.max_occupancy if entry.figures else None, percent)


def _finding(entry: ReviewedEpisode) -> str:
    if (model := entry.model) is None:
        overlaps = words.listed(list(map(str, entry.overlaps)))
        return f"Overlaps episode {overlaps}" if overlaps else "Not found by this analysis"
    tier = "Found" if model.score is None else "Likely" if model.likely else "Possible"
    times = "" if _is_whole(entry) else f", {words.when(model)}"
    return f"{tier}{times}. {entry.reason}"


def _is_whole(entry: ReviewedEpisode) -> bool:
    return entry.model is not None and (entry.model.start_s, entry.model.end_s) == (entry.start_s, entry.end_s)


def _comments(said: Sequence[tuple[str, Remark]], most: int | None) -> Iterator[Flowable]:
    for place, (about, one) in enumerate(said):
        yield Spacer(0, 3 if place else 9)
        yield text(one.text, SMALL, f"{about}{one.author or 'a former user'}:", most or len(one.text))


def _card(entry: ReviewedEpisode, curves: Timeline) -> Card:
    title = f"{'Episode' if entry.counts else 'Possible episode'} {entry.label}  ·  {words.when(entry.span)}"
    peak_s = entry.figures.peak_s if entry.figures else None
    mark = entry.model if _is_whole(entry) else Sighting(**dict(entry.span))
    return Card(curves.peak_s(entry.start_s, entry.end_s) if peak_s is None else peak_s, title, _review(entry), mark)
