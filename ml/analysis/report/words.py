"""Formats numbers and findings as text for the PDFs."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ml.analysis.report.style import format_percent, format_time
from ml.analysis.report.types import Descriptors, Episode, Report, Sighting, Span
from ml.bleeding.events import Evidence
from ml.view import Geometry

REASONS: dict[Evidence, str] = {
    "flooded": "Blood flooded the view.",
    "spreading": "Blood was seen spreading over the tissue.",
    "appeared": "Fresh blood appeared, well above the earlier level.",
    "persistent": "Fresh blood stayed in view and kept changing.",
}


def explain_episode(episode: Episode) -> str:
    """Return the reasons why an episode was reported, as sentences."""
    evidence = episode.evidence or ["spreading"]  # the only reason in report format 1
    return " ".join(reason for name, reason in REASONS.items() if name in evidence)


def describe_counts(report: Report) -> str:
    """Return the numbers of episodes and of periods with blood in view, for the command line."""
    if report.summary.max_occupancy is None:
        return "Blood was not measured."
    likely = sum(episode.likely for episode in report.episodes)
    possible = len(report.episodes) - likely
    return f"Episodes: {likely} likely, {possible} possible. Periods with blood in view: {len(report.sightings)}."


Period = TypeVar("Period", bound=Descriptors)
MISSING = "–"
MAX_UNMEASURED = 0.1  # fraction of the case above which the PDF warns
PLACES = (
    ("at the upper left", "at the top", "at the upper right"),
    ("on the left", "in the middle", "on the right"),
    ("at the lower left", "at the bottom", "at the lower right"),
)


def format_value(figure: float | None, spec: str | Callable[[float], str]) -> str:
    """Format a measurement with `spec`, or return a dash if it was not measured."""
    if figure is None:
        return MISSING
    return spec.format(figure).replace(",", "\u00a0") if isinstance(spec, str) else spec(figure)


def format_duration(seconds: float) -> str:
    seconds = round(seconds, 3)  # so that two floating-point sums of the same frames format alike
    minutes, rest = divmod(round(seconds), 60)
    if seconds < 20:
        parts = [(round(seconds, 1), "s")]
    elif minutes < 10:
        parts = [(minutes, "min"), (rest, "s")]
    else:
        parts = list(zip(divmod(round(seconds / 60), 60), ("h", "min"), strict=True))
    return " ".join(f"{number:g}\u00a0{unit}" for number, unit in parts if number) or "0\u00a0s"


def abbreviate_number(number: float) -> str:
    size, suffix = next((pair for pair in ((1e6, "M"), (1e3, "k")) if abs(number) >= pair[0]), (1, ""))
    return f"{number / size:g}{suffix}".replace("-", "−")


def pluralize(number: int, noun: str) -> str:
    return noun if number == 1 else f"{noun}s"


def format_count(number: int, noun: str) -> str:
    return f"{number} {pluralize(number, noun)}"


def join_with_and(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_range(span: Span) -> str:
    brief = span.end_s - span.start_s < 3
    return f"{format_time(span.start_s, brief)}–{format_time(span.end_s, brief)}"


def measured_share(report: Report) -> str:
    """Format the measured percentage of the case, capped at 99 % if there is any gap."""
    if not report.coverage.gaps:
        return format_percent(1)
    return format_percent(min(report.coverage.measured_s / max(report.video.duration_s, 1e-6), 0.99))


def rank_by_size(periods: Sequence[Period], limit: int | None = None) -> list[tuple[int, Period]]:
    """Return (number, period) pairs, numbered from 1, with the highest blood occupancy first."""
    return sorted(enumerate(periods, 1), key=lambda pair: -(pair[1].max_occupancy or 0))[:limit]


def rank_by_score(episodes: Sequence[Episode], limit: int | None = None) -> list[tuple[int, Episode]]:
    """Return episodes with their numbers, the best score first. Those with no score are ranked by size."""
    return sorted(rank_by_size(episodes), key=lambda pair: -(pair[1].score or 0))[:limit]


def confidence_label(episode: Episode) -> str:
    """Return "likely" or "possible", or nothing for an episode that has no score."""
    return "" if episode.score is None else "likely" if episode.likely else "possible"


def episode_title(noun: str, number: int, episode: Episode) -> str:
    parts = f"{noun} {number}", confidence_label(episode), format_range(episode)
    return "  ·  ".join(filter(None, parts))


def headline(report: Report) -> str:
    if not report.coverage.measured_s:
        return "Nothing could be measured"
    if report.summary.max_occupancy is None:
        return "Blood was not looked for"
    likely = sum(episode.likely for episode in report.episodes)
    possible = len(report.episodes) - likely
    if likely:
        return format_count(likely, "likely bleed") + (f", and {possible} possible" if possible else "")
    if possible:
        return format_count(possible, "possible bleed")
    if report.sightings:
        return "Blood in view, but no episode found"
    return "Bleeding is not ruled out" if report.format == 1 else "No bleeding episode found"


def describe_findings(report: Report) -> str:
    if not report.coverage.measured_s:
        return "No frame was recognised as showing the inside of a body, so this report says nothing about bleeding."
    if report.summary.max_occupancy is None:
        return "This analysis had no masks of blood, so this report says nothing about bleeding."
    sentences = []
    if episodes := report.episodes:
        number, episode = rank_by_score(episodes)[0]
        which = "It" if len(episodes) == 1 else f"The clearest, episode {number},"
        start, duration = format_time(episode.start_s), format_duration(episode.end_s - episode.start_s)
        peak = format_value(episode.max_occupancy, format_percent)
        sentences.append(f"{which} began at {start}, lasted {duration} and covered up to {peak} of the view.")
    if sightings := report.sightings:
        seconds = sum(sighting.end_s - sighting.start_s for sighting in sightings)
        threshold = report.settings.thresholds.get("sighting")
        amount = f"{threshold * 100:g}\u00a0% of the view or more" if threshold else "part of the view"
        sentences.append(f"Blood, fresh or old, covered {amount} for {format_duration(seconds)} in all.")
        if not episodes:
            sentences.append("It may be old blood, a still pool or a slow ooze.")
    elif not episodes:
        occupancy = report.summary.max_occupancy
        amount = f"Detected blood never covered more than {format_percent(occupancy)} of the view."
        sentences.append(amount if occupancy >= 0.0005 else "No blood was seen.")
        sentences.append("A bleed out of the camera's sight cannot be found.")
    return " ".join(sentences)


def cautions(report: Report) -> list[tuple[str, str]]:
    """Return the warnings that apply to this result, as (bold lead-in, text) pairs."""
    coverage, limit_s = report.coverage, MAX_UNMEASURED * report.video.duration_s
    warnings = []
    if report.format == 1:
        warnings.append(("Analysed by the earlier detector.", "It missed most real bleeds. Analyse the case again."))
    if coverage.outside_s > limit_s:
        advice = "If this is a bench or ex vivo recording, analyse it again with the bench box ticked, or with --bench."
        warnings.append((f"The scope seemed to be outside the body for {format_duration(coverage.outside_s)}.", advice))
    if coverage.no_picture_s > limit_s:
        duration = format_duration(coverage.no_picture_s)
        warnings.append((f"There was no picture for {duration}.", "That time has no figures."))
    return warnings


def describe_period(period: Episode | Sighting, geometry: Geometry) -> str:
    """Return sentences on how much of the view blood covered and, for an episode, why and where it was found."""
    description = f"It covered up to {format_value(period.max_occupancy, format_percent)} of the view."
    if isinstance(period, Sighting):
        return description
    if source := period.source:
        left, top, width, height = geometry.box
        row, column = (min(max(int(3 * part), 0), 2) for part in ((source.y - top) / height, (source.x - left) / width))
        description += f" It was first seen {PLACES[row][column]}."
    return f"{explain_episode(period)} {description}"
