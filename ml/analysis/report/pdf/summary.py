"""The summary PDF of a reviewed case: one page, with any overflow on further pages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from reportlab.platypus import Flowable, KeepInFrame, PageBreak, Spacer

from ml.analysis.report import words
from ml.analysis.report.curves import Timeline
from ml.analysis.report.log import TIMELINE_POINTS
from ml.analysis.report.pdf import theme
from ml.analysis.report.pdf.charts import timeline_chart
from ml.analysis.report.pdf.document import build_pdf
from ml.analysis.report.pdf.first_page import Card, card_rows, first_page_header, key_statistics, model_cards
from ml.analysis.report.pdf.pictures import FrameRenderer
from ml.analysis.report.pdf.theme import HEADING, HEIGHT, INTRO, SMALL, WIDTH, data_table, paragraph, single_line
from ml.analysis.report.style import format_percent, format_time
from ml.analysis.report.types import Report, Sighting
from ml.analysis.review import Remark, ReviewedEpisode, union_duration_s

MAX_ROWS, MAX_COMMENTS, MAX_COMMENT_LENGTH = 6, 3, 160  # on the first page
FIRST_CARDS, MAX_CARDS = 3, 30  # episodes with key frames: on the first page, and in total


def write_summary(
    file: BinaryIO,
    report: Report,
    entries: Sequence[ReviewedEpisode],
    comments: Sequence[Remark],
    curves: Timeline,
    images: FrameRenderer,
) -> None:
    """Write the summary PDF of a reviewed case to `file`. `comments` are the comments on the whole case."""
    ranked = sorted(entries, key=_sort_key)
    first = ranked[:MAX_ROWS]
    not_rejected = [entry for entry in ranked if entry.counts or entry.needs_review]
    labelled = [(f"Episode {e.label}, ", comment) for e in entries if e.review for comment in e.review.comments]
    labelled += [
        ("" if comment.time_s is None else f"At {format_time(comment.time_s)}, ", comment) for comment in comments
    ]
    has_long = any(len(comment.text) > MAX_COMMENT_LENGTH for _, comment in labelled)
    overflows = len(entries) > MAX_ROWS or len(labelled) > MAX_COMMENTS or has_long

    lanes = timeline_chart(
        report,
        curves.curves(TIMELINE_POINTS),
        {entry.label: entry.span for entry in not_rejected},
        [entry.label for entry in not_rejected[:MAX_ROWS]],
        rejected=[entry.span for entry in entries if entry.verdict == "rejected"],
        possible=[entry.label for entry in not_rejected if not entry.counts],
    )
    page = [*_summary_header(report, entries), Spacer(0, 12), lanes]
    if first:
        page += [Spacer(0, 8), _episode_table(first)]
    page += _comment_paragraphs(labelled[:MAX_COMMENTS], MAX_COMMENT_LENGTH)
    if overflows:
        note = "The next page has every episode and comment in full."
        if len(entries) > MAX_ROWS:
            note = f"These are {MAX_ROWS} of {len(entries)}, confirmed and likely ones first. {note}"
        page += [Spacer(0, 4), paragraph(note, theme.NOTE)]
    cards = [_episode_card(entry, curves) for entry in not_rejected[:MAX_CARDS]]
    if cards := cards or ([] if entries else model_cards(report, [], images.geometry)[:FIRST_CARDS]):
        intro = paragraph("What the model detected as blood is outlined in blue.", INTRO)
        page += [paragraph("Moments to look at", HEADING), intro, card_rows(cards[:FIRST_CARDS], images)]

    story: list[Flowable] = [KeepInFrame(WIDTH, HEIGHT, page, mode="shrink")]
    if overflows:
        story += [PageBreak(), paragraph("The whole review", HEADING), *([_episode_table(ranked)] if entries else [])]
        story += _comment_paragraphs(labelled, None)
    if more := cards[FIRST_CARDS:]:
        story += [*([] if overflows else [PageBreak()]), paragraph("More moments", HEADING), card_rows(more, images)]
    build_pdf(file, report.title, story)


def _sort_key(entry: ReviewedEpisode) -> tuple[bool, bool, bool, float]:
    """Return a sort key: confirmed, likely, possible, then rejected; in each, added episodes, then by score."""
    score = (entry.model.score or entry.model.max_occupancy or 0) if entry.model else 1
    return not entry.counts, entry.verdict != "confirmed", not entry.needs_review, -score


def _summary_header(report: Report, entries: Sequence[ReviewedEpisode]) -> list[Flowable]:
    if not (judged := [entry for entry in entries if entry.verdict != "unreviewed"]):
        unreviewed = " No episode has been reviewed yet." if report.episodes else ""
        return first_page_header(
            report, words.headline(report), words.describe_findings(report) + unreviewed, key_statistics(report)
        )
    counted = [entry for entry in entries if entry.counts]
    is_known = counted or report.summary.max_occupancy is not None
    count, duration = str(len(counted)), words.format_duration(union_duration_s(e.span for e in counted))
    tiles = key_statistics(report)
    tiles[0] = count if is_known else words.MISSING, f"{words.pluralize(len(counted), 'episode')} after review"
    tiles[1] = duration if is_known else words.MISSING, "of bleeding after review"
    headline = _headline(report, entries) if is_known else words.headline(report)
    return first_page_header(report, headline, " ".join(_review_sentences(report, entries, judged)), tiles)


def _headline(report: Report, entries: Sequence[ReviewedEpisode]) -> str:
    counted = sum(entry.counts for entry in entries)
    likely = sum(entry.needs_review and entry.counts for entry in entries)
    possible = sum(entry.needs_review and not entry.counts for entry in entries)
    if counted:
        state = f", {likely} not yet reviewed" if likely else " confirmed"
        return words.format_count(counted, "bleeding episode") + state
    if possible:
        return f"{words.format_count(possible, 'possible episode')}, not yet reviewed"
    if report.sightings:
        return "Blood in view, but no episode after review"
    if report.format == 1:
        return "No episode after review, but bleeding is not ruled out"
    return "No bleeding episode after review"


def _review_sentences(
    report: Report, entries: Sequence[ReviewedEpisode], judged: Sequence[ReviewedEpisode]
) -> Iterator[str]:
    if report.summary.max_occupancy is None:
        yield "The model could measure no blood in this recording."
    else:
        finder = "The earlier detector, which missed most real bleeds," if report.format == 1 else "The model"
        found = words.format_count(len(report.episodes), "episode") if report.episodes else "no episode"
        yield f"{finder} found {found}."
    done = Counter("added" if e.origin == "added" and e.counts else e.verdict for e in judged)
    if actions := [f"{action} {done[action]}" for action in ("confirmed", "rejected", "added") if done[action]]:
        yield f"The review {words.join_with_and(actions)}."
    if possible := sum(entry.needs_review and not entry.counts for entry in entries):
        verb = "is" if possible == 1 else "are"
        yield f"{words.format_count(possible, 'possible episode')} {verb} not counted until confirmed."
    reviews = [entry.review for entry in judged if entry.review]
    names = [single_line(name, 40) for name in dict.fromkeys(review.reviewer for review in reviews) if name][:5]
    latest = max(review.reviewed_at for review in reviews)
    date = f"{latest.day}\u00a0{latest:%B}\u00a0{latest.year}"
    yield f"Reviewed{' by ' if names else ''}{words.join_with_and(names)}; last changed {date}."


def _episode_table(entries: Sequence[ReviewedEpisode]) -> Flowable:
    rows = [
        [
            entry.label,
            words.format_range(entry.span),
            _format_max_occupancy(entry),
            paragraph(_describe_review(entry), SMALL),
            paragraph(_describe_finding(entry), SMALL),
        ]
        for entry in entries
    ]
    return data_table(["Episode", "Time", "Most blood", "Review", "The model's finding"], rows, [2, 3.8, 2.8, 6, 11], 5)


def _describe_review(entry: ReviewedEpisode) -> str:
    if entry.review is None or entry.verdict == "unreviewed":
        return "Not reviewed, so not counted" if entry.likely is False else "Not reviewed"
    review, action = entry.review, entry.verdict.capitalize()
    if entry.counts and entry.origin == "added":
        action = "Added"
    elif entry.counts and review.start_s is not None:
        action = "Confirmed and trimmed"
    by = f" by {single_line(review.reviewer, 40)}" if review.reviewer else ""
    return action + by + (", on another analysis" if entry.carried_over else "")


def _format_max_occupancy(entry: ReviewedEpisode) -> str:
    return words.format_value(entry.figures.max_occupancy if entry.figures else None, format_percent)


def _describe_finding(entry: ReviewedEpisode) -> str:
    if (model := entry.model) is None:
        overlaps = words.join_with_and(list(map(str, entry.overlaps)))
        return f"Overlaps episode {overlaps}" if overlaps else "Not found by this analysis"
    tier = "Found" if model.score is None else "Likely" if model.likely else "Possible"
    times = "" if _has_model_times(entry) else f", {words.format_range(model)}"
    return f"{tier}{times}. {entry.reason}"


def _has_model_times(entry: ReviewedEpisode) -> bool:
    return entry.model is not None and (entry.model.start_s, entry.model.end_s) == (entry.start_s, entry.end_s)


def _comment_paragraphs(labelled: Sequence[tuple[str, Remark]], max_length: int | None) -> Iterator[Flowable]:
    for place, (about, comment) in enumerate(labelled):
        yield Spacer(0, 3 if place else 9)
        yield paragraph(
            comment.text, SMALL, f"{about}{comment.author or 'a former user'}:", max_length or len(comment.text)
        )


def _episode_card(entry: ReviewedEpisode, curves: Timeline) -> Card:
    title = f"{'Episode' if entry.counts else 'Possible episode'} {entry.label}  ·  {words.format_range(entry.span)}"
    peak_s = entry.figures.peak_s if entry.figures else None
    period = entry.model if _has_model_times(entry) else Sighting(**dict(entry.span))
    time_s = curves.peak_s(entry.start_s, entry.end_s) if peak_s is None else peak_s
    return Card(time_s, title, _describe_review(entry), period)
