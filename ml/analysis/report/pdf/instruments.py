"""The section on instruments."""

from collections.abc import Iterator

from reportlab.platypus import Flowable, KeepTogether, Spacer

from ml.analysis.report.curves import Curves
from ml.analysis.report.pdf import words
from ml.analysis.report.pdf.charts import instrument_chart
from ml.analysis.report.pdf.theme import HEADING, INTRO, NOTE, listing, text, tiles
from ml.analysis.report.pdf.words import shown
from ml.analysis.report.style import percent
from ml.analysis.report.types import Report, Span
from ml.instruments.figures import Motion

MOST_TRACKS = 10
WHOLE = "{:,.0f}"


def instrument_section(report: Report, curves: Curves) -> Iterator[Flowable]:
    figures, heading = report.instruments, text("Instruments", HEADING)
    if not figures.in_view_s:
        yield from (heading, text("Not measured." if figures.in_view_s is None else "None was seen.", NOTE))
        return
    intro = (
        "Motion is that of the tips over the tissue, with the camera's own motion removed. It is in pixels, so it "
        "depends on the zoom, and is no measure of skill."
    )
    totals = [
        (words.length(figures.in_view_s), "with one or more in view"),
        (shown(figures.path_px, WHOLE), "px of path, all tips"),
        (shown(figures.mean_speed_px_s, WHOLE), "px/s, mean speed"),
        (_idle(figures), "of the tracked time idle"),
    ]
    yield KeepTogether([heading, text(intro, INTRO), tiles(totals), instrument_chart(report, curves)])

    longest = sorted(figures.tracks, key=lambda track: -track.in_view_s)[:MOST_TRACKS]
    rows = [
        [
            str(track.id),
            track.entry,
            words.when(Span(start_s=track.start_s, end_s=track.end_s)),
            words.length(track.in_view_s),
            shown(track.path_px, WHOLE),
            shown(track.mean_speed_px_s, WHOLE),
            _idle(track),
        ]
        for track in sorted(longest, key=lambda track: track.id)
    ]
    if rows:
        about = "A track is one stay in the view: an instrument that leaves and comes back starts a new one."
        if len(figures.tracks) > MOST_TRACKS:
            about += f" These are the {MOST_TRACKS} longest of {len(figures.tracks)}; report.json has all."
        heads = ["Track", "Came from", "Time", "In view", "Path, px", "Speed, px/s", "Idle"]
        yield KeepTogether([Spacer(0, 6), text(about, INTRO), listing(heads, rows, [2, 4, 5, 4, 4, 4, 3], 3)])


def _idle(motion: Motion) -> str:
    return (
        words.MISSING if motion.idle_s is None or not motion.followed_s else percent(motion.idle_s / motion.followed_s)
    )
