"""The detail pages of the PDF: episodes, blood in view, instruments and the appendix."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np
from reportlab.platypus import Flowable, KeepTogether, Spacer

from ml.analysis.report import words
from ml.analysis.report.curves import Curves
from ml.analysis.report.pdf import theme
from ml.analysis.report.pdf.charts import episode_charts, instrument_chart
from ml.analysis.report.pdf.pictures import FrameRenderer
from ml.analysis.report.pdf.theme import HEADING, INTRO, NOTE, WIDTH, data_table, layout_table, padding, paragraph
from ml.analysis.report.style import format_percent, format_time
from ml.analysis.report.types import Descriptors, Episode, Report, Sighting, Span
from ml.analysis.report.words import explain_episode, format_value
from ml.bleeding.descriptors.time_to_occupancy import OCCUPANCY_LEVELS
from ml.instruments.figures import Motion

MAX_NOTES = 30
TERMS = (
    ("The view", "The scope's picture, without black borders. Pixels (px) are those of the recording as displayed."),
    (
        "Score",
        "How much evidence there is for an episode, from 0 to 1: likely from 0.5, and possible below. It is for "
        "ranking, and is neither a probability nor a grade of severity.",
    ),
    (
        "Pattern",
        "burst: most of the growth came within about a second. coherent: it grew steadily and kept its shape. "
        "unstable: its outline changed much from frame to frame. static: there was no episode.",
    ),
    ("Rate", "How fast the area grew from one analysed frame to the next."),
    ("Overlap", "Temporal IoU: how much the blood in one frame overlaps the blood in the previous frame, from 0 to 1."),
    ("Change", "The area change ratio: the change in area from one frame to the next, as a share of the area."),
    (
        "Flow",
        "How far the blood's surface moved between two analysed frames, with the camera's motion removed: the mean, "
        "and the 95th percentile (p95). It is not the speed of bleeding.",
    ),
    ("Direction", "How consistent the flow's direction was, from 0 (all directions) to 1 (one direction)."),
    (words.MISSING, "Could not be measured. It does not mean zero."),
)
LIMITS = (
    "Trocar is a tool for research and review. It is not a medical device, and its figures have not been clinically "
    "validated. Check every finding against the recording.",
    "A picture has no scale. Areas say how much of the view was covered, not how much blood was lost, and they grow "
    "when the camera moves closer.",
    "Only what the camera saw is measured. Blood behind tissue, smoke or an instrument is missed, and red tissue can "
    "be mistaken for blood.",
    "A source is where new blood first showed, which need not be the vessel. The nearest instrument need not be the "
    "cause.",
)
MAX_TRACKS = 10
INTEGER_FORMAT = "{:,.0f}"
MAX_DETAILED = 100  # episodes shown with key frames and curves
MAX_LISTED = 500
MAX_ON_MAP = 12
DESCRIPTORS = (  # label, key, format
    ("Peak share of view", "max_occupancy", format_percent),
    ("Largest area, px", "max_area_px", "{:,.0f}"),
    ("Peak rate, px/s", "peak_rate_px_s", "{:,.0f}"),
    ("Overlap", "mean_temporal_iou", "{:.2f}"),
    ("Change", "mean_change_ratio", "{:.2f}"),
    ("Flow, px", "flow_mean_px", "{:.1f}"),
    ("Flow p95, px", "flow_p95_px", "{:.1f}"),
    ("Direction", "direction_consistency", "{:.2f}"),
)
FIGURE_NAMES = ["Pattern", *(name for name, _, _ in DESCRIPTORS)]
FIGURE_WIDTHS = [4.5, 4.5, 5, 6, 4, 4, 4, 4, 4.5]  # relative column widths


def bleeding_pages(report: Report, curves: Sequence[Curves], images: FrameRenderer) -> Iterator[Flowable]:
    episodes = len(report.episodes)
    if episodes > 1:
        intro = "Likely episodes come first. Each one's figures count only its own blood."
        listed = words.rank_by_score(report.episodes, MAX_LISTED)
        names = [(f"{number} {words.confidence_label(episode)}", episode) for number, episode in listed]
        yield from _table_section("All episodes", intro + _truncation_note(report.episodes, MAX_LISTED), names)
    yield from _detail_section("Episodes in detail", "Episode", report.episodes, curves[:episodes], images)
    yield from _detail_section("Chosen time ranges", "Time range", report.stretches, curves[episodes:], images)
    if report.sightings:
        intro = "Periods with much blood in view, fresh or old. Their figures count all of it."
        periods = [(str(number), one) for number, one in sorted(words.rank_by_size(report.sightings, MAX_LISTED))]
        yield from _table_section("Blood in view", intro + _truncation_note(report.sightings, MAX_LISTED), periods)


def blood_map_section(report: Report, shares: np.ndarray, images: FrameRenderer) -> Iterator[Flowable]:
    if not report.summary.max_occupancy:
        return
    about = (
        "The share of the measured frames in which each part of the view showed blood. It maps the screen, not the "
        "anatomy: the camera moves."
    )
    ranked = words.rank_by_score(report.episodes, MAX_ON_MAP)
    sources = {number: episode.source for number, episode in ranked if episode.source}
    if sources:
        about += " Numbers mark where episodes began."
    yield paragraph("Where blood was seen", HEADING)
    yield paragraph(about, INTRO)
    yield images.blood_map(shares, images.fit_size(300, 150), sources)


def _table_section(heading: str, intro: str, periods: Sequence[tuple[str, Episode | Sighting]]) -> Iterator[Flowable]:
    rows = [[name, words.format_range(period), *_format_descriptors(period)] for name, period in periods]
    yield paragraph(heading, HEADING)
    yield paragraph(intro, INTRO)
    yield data_table(["", "Time", *FIGURE_NAMES], rows, [5, 7, *FIGURE_WIDTHS], 3)


def _detail_section(
    heading: str, noun: str, episodes: Sequence[Episode], curves: Sequence[Curves], images: FrameRenderer
) -> Iterator[Flowable]:
    intro = "Blood is outlined in blue, and a white ring marks a source. “Reading the figures” explains the terms."
    opening = [paragraph(heading, HEADING), paragraph(intro + _truncation_note(episodes, MAX_DETAILED), INTRO)]
    for number, episode in words.rank_by_score(episodes, MAX_DETAILED):
        duration = words.format_duration(episode.end_s - episode.start_s)
        rows = [
            paragraph(f"{words.episode_title(noun, number, episode)}  ·  {duration}", theme.STRONG),
            *([paragraph(_describe_reason(episode), theme.SMALL)] if episode.evidence else []),
            _key_frame_row(episode, images),
            data_table(FIGURE_NAMES, [_format_descriptors(episode)], FIGURE_WIDTHS, 1),
            paragraph(_describe_onset(episode), theme.NOTE),
            episode_charts(episode, curves[number - 1]),
        ]
        rule, gap = ("LINEABOVE", (0, 0), (-1, 0), 0.6, theme.MUTED), ("BOTTOMPADDING", (0, -1), (-1, -1), 8)
        yield KeepTogether([*opening, layout_table([[row] for row in rows], [WIDTH], rule, *padding(top=4), gap)])
        opening = []


def _key_frame_row(episode: Episode, images: FrameRenderer) -> Flowable:
    size, before_s = images.fit_size(WIDTH / 4 - 3, 90), images.time_before(episode.start_s)
    frames = [
        *([] if before_s is None else [images.key_frame(before_s, size, "Before")]),
        images.key_frame(episode.start_s, size, "Start", episode.source),
        images.key_frame(episode.peak_s or episode.start_s, size, "Peak"),
        images.key_frame(episode.end_s, size, "End"),
    ]
    return layout_table([frames], [size[0] + 3] * len(frames))


def _describe_reason(episode: Episode) -> str:
    # Rounded down, so that a possible episode never shows the score of a likely one. As floats, 0.57 * 100 < 57.
    score = format_value(episode.score, lambda value: f"{int(Decimal(str(value)) * 100) / 100:.2f}")
    detected = format_value(episode.detected_s, format_time)
    return f"{explain_episode(episode)} Score {score}; first reported at {detected}."


def _describe_onset(episode: Episode) -> str:
    times = [(level, episode.time_to_occupancy_s.get(level)) for level in OCCUPANCY_LEVELS]
    reached = [f"{float(level) * 100:g}\u00a0% after {words.format_duration(t)}" for level, t in times if t is not None]
    description = f"Share of the view: {', '.join(reached)}." if reached else "It never covered 1\u00a0% of the view."
    if nearest := episode.nearest_instrument:
        distance = format_value(nearest.distance_px, "{:,.0f}")
        description += f" Nearest tip at the start: track {nearest.track} ({nearest.entry}), {distance}\u00a0px away."
    return description


def _format_descriptors(period: Descriptors) -> list[str]:
    values = [format_value(getattr(period, key), spec) for _, key, spec in DESCRIPTORS]
    return [period.pattern or words.MISSING, *values]


def _truncation_note(periods: Sequence[Descriptors], limit: int) -> str:
    return f" These are {limit} of {len(periods)}; report.json has all." if len(periods) > limit else ""


def instrument_section(report: Report, curves: Curves) -> Iterator[Flowable]:
    figures, heading = report.instruments, paragraph("Instruments", HEADING)
    if not figures.in_view_s:
        yield from (heading, paragraph("Not measured." if figures.in_view_s is None else "None was seen.", NOTE))
        return
    intro = (
        "Motion is that of the tips over the tissue, with the camera's own motion removed. It is in pixels, so it "
        "depends on the zoom, and does not measure skill."
    )
    totals = [
        (words.format_duration(figures.in_view_s), "with one or more in view"),
        (format_value(figures.path_px, INTEGER_FORMAT), "px of path, all tips"),
        (format_value(figures.mean_speed_px_s, INTEGER_FORMAT), "px/s, mean speed"),
        (_format_idle_share(figures), "of the tracked time idle"),
    ]
    yield KeepTogether([heading, paragraph(intro, INTRO), theme.stat_tiles(totals), instrument_chart(report, curves)])

    longest = sorted(figures.tracks, key=lambda track: -track.in_view_s)[:MAX_TRACKS]
    rows = [
        [
            str(track.id),
            track.entry,
            words.format_range(Span(start_s=track.start_s, end_s=track.end_s)),
            words.format_duration(track.in_view_s),
            format_value(track.path_px, INTEGER_FORMAT),
            format_value(track.mean_speed_px_s, INTEGER_FORMAT),
            _format_idle_share(track),
        ]
        for track in sorted(longest, key=lambda track: track.id)
    ]
    if rows:
        about = "A track is one period in view: an instrument that leaves and comes back starts a new one."
        if len(figures.tracks) > MAX_TRACKS:
            about += f" These are the {MAX_TRACKS} longest of {len(figures.tracks)}; report.json has all."
        heads = ["Track", "Came from", "Time", "In view", "Path, px", "Speed, px/s", "Idle"]
        yield KeepTogether([Spacer(0, 6), paragraph(about, INTRO), data_table(heads, rows, [2, 4, 5, 4, 4, 4, 3], 3)])


def _format_idle_share(motion: Motion) -> str:
    share = None if motion.idle_s is None or not motion.followed_s else motion.idle_s / motion.followed_s
    return format_value(share, format_percent)


def appendix_section(report: Report) -> Iterator[Flowable]:
    yield paragraph("This analysis", HEADING)
    yield theme.key_value_table([(name, value) for name, value in _analysis_details(report) if value])
    if report.episodes or report.sightings or report.stretches:
        yield paragraph("Reading the figures", HEADING)
        yield theme.key_value_table(TERMS, label_width=60)
    yield KeepTogether([paragraph("Limits", HEADING), *(paragraph(limit, theme.BULLET) for limit in LIMITS)])
    yield from (paragraph(limit, theme.BULLET, "This model:") for limit in report.model.limits[:MAX_NOTES])


def _analysis_details(report: Report) -> Iterator[tuple[str, str]]:
    video, coverage, settings = report.video, report.coverage, report.settings
    duration, field = words.format_duration(video.duration_s), words.format_value(video.field_px, "{:,}")
    yield "Recording", f"{duration}, {video.width} × {video.height}; the view is {field} px"
    interval = f", one every {settings.interval_s:.3g} s" if settings.interval_s else ""
    frames = " of ".join(words.format_value(count, "{:,}") for count in (coverage.analysed_frames, video.frames))
    yield "Frames analysed", frames + interval + (" (a quick look)" if settings.quick_look else "")
    left_out = ((coverage.outside_s, "outside the body"), (coverage.no_picture_s, "with no picture"))
    parts = [f"{words.format_duration(coverage.measured_s)} ({words.measured_share(report)})"]
    parts += [f"{words.format_duration(seconds)} {why}" for seconds, why in left_out if seconds]
    yield "Measured", "; ".join(parts)
    yield "Bench recording", "yes: views outside a body were measured too" if settings.bench else ""
    yield "Model", report.model.name
    yield "Model's SHA-256", report.model.sha256
    yield "Model's licence", report.model.licence
    yield "Thresholds", ", ".join(f"{name}\u00a0{value:g}" for name, value in settings.thresholds.items())
    yield from (("Note", notice) for notice in report.notices[:MAX_NOTES])
    if (more := len(report.notices) - MAX_NOTES) > 0:
        yield "Note", f"report.json has {more} more."
