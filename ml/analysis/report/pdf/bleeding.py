"""The pages on episodes and sightings."""

from collections.abc import Iterator, Sequence

import numpy as np
from reportlab.platypus import Flowable, KeepTogether

from ml.analysis.report.curves import Curves
from ml.analysis.report.pdf import theme, words
from ml.analysis.report.pdf.charts import episode_curves
from ml.analysis.report.pdf.pictures import Pictures
from ml.analysis.report.pdf.theme import HEADING, INTRO, WIDTH, grid, listing, padding, text
from ml.analysis.report.pdf.words import shown
from ml.analysis.report.style import percent
from ml.analysis.report.types import Descriptors, Episode, Report, Sighting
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


def bleeding_pages(report: Report, curves: Sequence[Curves], pictures: Pictures) -> Iterator[Flowable]:
    episodes = len(report.episodes)
    if episodes > 1:
        yield from _list("All episodes", "Each episode's figures count only its own blood.", report.episodes)
    yield from _details("Episodes in detail", "Episode", report.episodes, curves[:episodes], pictures)
    yield from _details("Chosen stretches", "Stretch", report.stretches, curves[episodes:], pictures)
    if report.sightings:
        intro = "Stretches with much blood in view, spreading or not. Their figures count all of it."
        yield from _list("Sightings", intro, report.sightings)


def map_section(report: Report, shares: np.ndarray, pictures: Pictures) -> Iterator[Flowable]:
    if not report.summary.max_occupancy:
        return
    about = (
        "The share of the measured frames in which each part of the view showed blood. It maps the screen, not the "
        "anatomy: the camera moves."
    )
    sources = {
        number: episode.source for number, episode in words.largest(report.episodes, MOST_ON_MAP) if episode.source
    }
    if sources:
        which = f"the {MOST_ON_MAP} largest episodes" if len(report.episodes) > MOST_ON_MAP else "each episode"
        about += f" Numbers mark where {which} began."
    yield text("Where blood lay", HEADING)
    yield text(about, INTRO)
    yield pictures.blood_map(shares, pictures.fit(300, 150), sources)


def _list(heading: str, intro: str, marks: Sequence[Episode | Sighting]) -> Iterator[Flowable]:
    rows = [
        [str(number), words.when(mark), mark.pattern or words.MISSING, *(figure for _, figure in _figures(mark))]
        for number, mark in sorted(words.largest(marks, MOST_LISTED))
    ]
    yield text(heading, HEADING)
    yield text(intro + _left_out(marks, MOST_LISTED), INTRO)
    yield listing(
        ["", "Time", "Pattern", *(name for name, _, _ in DESCRIPTORS)], rows, [2, 8, 5, 4, 5, 6, 4, 4, 4, 4, 4.5], 3
    )


def _details(
    heading: str, noun: str, episodes: Sequence[Episode], curves: Sequence[Curves], pictures: Pictures
) -> Iterator[Flowable]:
    intro = "Blood is outlined in blue, and the white ring marks the source. “Reading the figures” explains the terms."
    opening = [text(heading, HEADING), text(intro + _left_out(episodes, MOST_DETAILED), INTRO)]
    size = pictures.fit(150, 104)
    for number, episode in sorted(words.largest(episodes, MOST_DETAILED)):
        title = f"{noun} {number}  ·  {words.when(episode)}  ·  {words.length(episode.end_s - episode.start_s)}"
        start = pictures.key_frame(episode.start_s, size, "Start", episode.source)
        peak = pictures.key_frame(episode.peak_s or episode.start_s, size, "Peak")
        widths = [size[0] + 4, size[0] + 12]
        block = grid(
            [
                [text(f"{title}  ·  {episode.pattern}" if episode.pattern else title, theme.STRONG), "", ""],
                [start, peak, _figure_table(episode, min(220, WIDTH - sum(widths)))],
                [text(_onset(episode), theme.NOTE), "", ""],
                [episode_curves(episode, curves[number - 1]), "", ""],
            ],
            [*widths, WIDTH - sum(widths)],
            *(("SPAN", (0, row), (-1, row)) for row in (0, 2, 3)),
            ("LINEABOVE", (0, 0), (-1, 0), 0.6, theme.MUTED),
            *padding(top=4),
            ("BOTTOMPADDING", (0, -1), (-1, -1), 8),
        )
        yield KeepTogether([*opening, block])
        opening = []


def _figure_table(episode: Episode, width: float) -> Flowable:
    style = [("TEXTCOLOR", (0, 0), (0, -1), theme.MUTED), ("ALIGN", (1, 0), (1, -1), "RIGHT")]
    return grid(_figures(episode), [width / 2] * 2, *style)


def _onset(episode: Episode) -> str:
    times = [(level, episode.time_to_occupancy_s.get(level)) for level in OCCUPANCY_LEVELS]
    reached = [f"{float(level) * 100:g}\u00a0% after {words.length(time)}" for level, time in times if time is not None]
    story = f"Share of the view: {', '.join(reached)}." if reached else "It never covered 1\u00a0% of the view."
    if nearest := episode.nearest_instrument:
        distance = shown(nearest.distance_px, "{:,.0f}")
        story += f" Nearest tip at the start: track {nearest.track} ({nearest.entry}), {distance}\u00a0px away."
    return story


def _figures(mark: Descriptors) -> list[tuple[str, str]]:
    return [(name, shown(getattr(mark, key), form)) for name, key, form in DESCRIPTORS]


def _left_out(marks: Sequence[Descriptors], most: int) -> str:
    return f" These are the {most} largest of {len(marks)}; report.json has all." if len(marks) > most else ""
