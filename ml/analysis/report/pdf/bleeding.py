"""The pages on episodes and on blood in view."""

from collections.abc import Iterator, Sequence

import numpy as np
from reportlab.platypus import Flowable, KeepTogether

from ml.analysis.report.curves import Curves
from ml.analysis.report.pdf import theme, words
from ml.analysis.report.pdf.charts import episode_curves
from ml.analysis.report.pdf.pictures import Pictures
from ml.analysis.report.pdf.theme import HEADING, INTRO, WIDTH, grid, listing, padding, text
from ml.analysis.report.pdf.words import shown
from ml.analysis.report.style import clock, percent
from ml.analysis.report.types import Descriptors, Episode, Report, Sighting
from ml.analysis.report.wording import explain
from ml.bleeding.descriptors.time_to_occupancy import OCCUPANCY_LEVELS

MOST_DETAILED = 100  # episodes with pictures and curves
MOST_LISTED = 500
MOST_ON_MAP = 12
DESCRIPTORS = (  # name, key, form
    ("Peak share of view", "max_occupancy", percent),
    ("Largest area, px", "max_area_px", "{:,.0f}"),
    ("Peak rate, px/s", "peak_rate_px_s", "{:,.0f}"),
    ("Overlap", "mean_temporal_iou", "{:.2f}"),
    ("Change", "mean_change_ratio", "{:.2f}"),
    ("Flow, px", "flow_mean_px", "{:.1f}"),
    ("Flow p95, px", "flow_p95_px", "{:.1f}"),
    ("Direction", "direction_consistency", "{:.2f}"),
)
FIGURE_NAMES = ["Pattern", *(name for name, _, _ in DESCRIPTORS)]
FIGURE_SHARES = [4.5, 4.5, 5, 6, 4, 4, 4, 4, 4.5]  # of a table's width


def bleeding_pages(report: Report, curves: Sequence[Curves], pictures: Pictures) -> Iterator[Flowable]:
    episodes = len(report.episodes)
    if episodes > 1:
        intro = "Likely episodes come first. Each one's figures count only its own blood."
        listed = words.ranked(report.episodes, MOST_LISTED)
        names = [(f"{number} {words.tier(episode)}", episode) for number, episode in listed]
        yield from _list("All episodes", intro + _left_out(report.episodes, MOST_LISTED), names)
    yield from _details("Episodes in detail", "Episode", report.episodes, curves[:episodes], pictures)
    yield from _details("Chosen stretches", "Stretch", report.stretches, curves[episodes:], pictures)
    if report.sightings:
        intro = "Periods with much blood in view, fresh or old. Their figures count all of it."
        periods = [(str(number), one) for number, one in sorted(words.largest(report.sightings, MOST_LISTED))]
        yield from _list("Blood in view", intro + _left_out(report.sightings, MOST_LISTED), periods)


def map_section(report: Report, shares: np.ndarray, pictures: Pictures) -> Iterator[Flowable]:
    if not report.summary.max_occupancy:
        return
    about = (
        "The share of the measured frames in which each part of the view showed blood. It maps the screen, not the "
        "anatomy: the camera moves."
    )
    sources = {
        number: episode.source for number, episode in words.ranked(report.episodes, MOST_ON_MAP) if episode.source
    }
    if sources:
        about += " Numbers mark where episodes began."
    yield text("Where blood lay", HEADING)
    yield text(about, INTRO)
    yield pictures.blood_map(shares, pictures.fit(300, 150), sources)


def _list(heading: str, intro: str, marks: Sequence[tuple[str, Episode | Sighting]]) -> Iterator[Flowable]:
    rows = [[name, words.when(mark), *_figures(mark)] for name, mark in marks]
    yield text(heading, HEADING)
    yield text(intro, INTRO)
    yield listing(["", "Time", *FIGURE_NAMES], rows, [5, 7, *FIGURE_SHARES], 3)


def _details(
    heading: str, noun: str, episodes: Sequence[Episode], curves: Sequence[Curves], pictures: Pictures
) -> Iterator[Flowable]:
    intro = "Blood is outlined in blue, and a white ring marks a source. “Reading the figures” explains the terms."
    opening = [text(heading, HEADING), text(intro + _left_out(episodes, MOST_DETAILED), INTRO)]
    for number, episode in words.ranked(episodes, MOST_DETAILED):
        title = f"{words.title(noun, number, episode)}  ·  {words.length(episode.end_s - episode.start_s)}"
        rows = [
            text(title, theme.STRONG),
            *([text(_reason(episode), theme.SMALL)] if episode.evidence else []),
            _frames(episode, pictures),
            listing(FIGURE_NAMES, [_figures(episode)], FIGURE_SHARES, 1),
            text(_onset(episode), theme.NOTE),
            episode_curves(episode, curves[number - 1]),
        ]
        rule, gap = ("LINEABOVE", (0, 0), (-1, 0), 0.6, theme.MUTED), ("BOTTOMPADDING", (0, -1), (-1, -1), 8)
        yield KeepTogether([*opening, grid([[row] for row in rows], [WIDTH], rule, *padding(top=4), gap)])
        opening = []


def _frames(episode: Episode, pictures: Pictures) -> Flowable:
    size, before_s = pictures.fit(WIDTH / 4 - 3, 90), pictures.before(episode.start_s)
    frames = [
        *([] if before_s is None else [pictures.key_frame(before_s, size, "Before")]),
        pictures.key_frame(episode.start_s, size, "Start", episode.source),
        pictures.key_frame(episode.peak_s or episode.start_s, size, "Peak"),
        pictures.key_frame(episode.end_s, size, "End"),
    ]
    return grid([frames], [size[0] + 3] * len(frames))


def _reason(episode: Episode) -> str:
    # Rounded down, so that a possible episode never shows the score of a likely one.
    score = shown(episode.score, lambda value: f"{int(value * 100) / 100:.2f}")
    return f"{explain(episode)} Score {score}; first reported at {shown(episode.detected_s, clock)}."


def _onset(episode: Episode) -> str:
    times = [(level, episode.time_to_occupancy_s.get(level)) for level in OCCUPANCY_LEVELS]
    reached = [f"{float(level) * 100:g}\u00a0% after {words.length(time)}" for level, time in times if time is not None]
    story = f"Share of the view: {', '.join(reached)}." if reached else "It never covered 1\u00a0% of the view."
    if nearest := episode.nearest_instrument:
        distance = shown(nearest.distance_px, "{:,.0f}")
        story += f" Nearest tip at the start: track {nearest.track} ({nearest.entry}), {distance}\u00a0px away."
    return story


def _figures(mark: Descriptors) -> list[str]:
    return [mark.pattern or words.MISSING, *(shown(getattr(mark, key), form) for _, key, form in DESCRIPTORS)]


def _left_out(marks: Sequence[Descriptors], most: int) -> str:
    return f" These are {most} of {len(marks)}; report.json has all." if len(marks) > most else ""
