"""The findings in plain words."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ml.analysis.report.style import clock, percent
from ml.analysis.report.types import Descriptors, Episode, Point, Report, Sighting, Span
from ml.analysis.report.wording import explain
from ml.view import Geometry

Mark = TypeVar("Mark", bound=Descriptors)
MISSING = "–"
MUCH_UNMEASURED = 0.1  # of the case
PLACES = (
    ("at the upper left", "at the top", "at the upper right"),
    ("on the left", "in the middle", "on the right"),
    ("at the lower left", "at the bottom", "at the lower right"),
)


def shown(figure: float | None, form: str | Callable[[float], str]) -> str:
    """A figure in the given form, or a dash if it was not measured."""
    if figure is None:
        return MISSING
    return form.format(figure).replace(",", "\u00a0") if isinstance(form, str) else form(figure)


def length(seconds: float) -> str:
    seconds = round(seconds, 3)  # two sums of the same frames must read the same
    minutes, rest = divmod(round(seconds), 60)
    if seconds < 20:
        parts = [(round(seconds, 1), "s")]
    elif minutes < 10:
        parts = [(minutes, "min"), (rest, "s")]
    else:
        parts = list(zip(divmod(round(seconds / 60), 60), ("h", "min"), strict=True))
    return " ".join(f"{number:g}\u00a0{unit}" for number, unit in parts if number) or "0\u00a0s"


def short_number(number: float) -> str:
    size, suffix = next((pair for pair in ((1e6, "M"), (1e3, "k")) if abs(number) >= pair[0]), (1, ""))
    return f"{number / size:g}{suffix}".replace("-", "−")


def plural(number: int, noun: str) -> str:
    return noun if number == 1 else f"{noun}s"


def counted(number: int, noun: str) -> str:
    return f"{number} {plural(number, noun)}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def when(span: Span) -> str:
    brief = span.end_s - span.start_s < 3
    return f"{clock(span.start_s, brief)}–{clock(span.end_s, brief)}"


def measured_share(report: Report) -> str:
    """Rounded down, so that it is never 100 % when something was left out."""
    if not report.coverage.gaps:
        return percent(1)
    return percent(min(report.coverage.measured_s / max(report.video.duration_s, 1e-6), 0.99))


def largest(marks: Sequence[Mark], most: int | None = None) -> list[tuple[int, Mark]]:
    """With their numbers, from 1, the largest first."""
    return sorted(enumerate(marks, 1), key=lambda pair: -(pair[1].max_occupancy or 0))[:most]


def ranked(episodes: Sequence[Episode], most: int | None = None) -> list[tuple[int, Episode]]:
    """Return episodes with their numbers, the best score first. Those with no score are ranked by size."""
    return sorted(largest(episodes), key=lambda pair: -(pair[1].score or 0))[:most]


def tier(episode: Episode) -> str:
    """Return "likely" or "possible", or nothing for an episode that has no score."""
    return "" if episode.score is None else "likely" if episode.likely else "possible"


def title(noun: str, number: int, episode: Episode) -> str:
    parts = f"{noun} {number}", tier(episode), when(episode)
    return "  ·  ".join(filter(None, parts))


def headline(report: Report) -> str:
    if not report.coverage.measured_s:
        return "Nothing could be measured"
    if report.summary.max_occupancy is None:
        return "Blood was not looked for"
    likely = sum(episode.likely for episode in report.episodes)
    possible = len(report.episodes) - likely
    if likely:
        return counted(likely, "likely bleed") + (f", and {possible} possible" if possible else "")
    if possible:
        return counted(possible, "possible bleed")
    if report.sightings:
        return "Blood in view, but no episode found"
    return "Bleeding is not ruled out" if report.format == 1 else "No bleeding episode found"


def findings(report: Report) -> str:
    if not report.coverage.measured_s:
        return "No frame was taken to show the inside of a body, so this report says nothing about bleeding."
    if report.summary.max_occupancy is None:
        return "This analysis had no masks of blood, so this report says nothing about bleeding."
    sentences = []
    if episodes := report.episodes:
        number, episode = ranked(episodes)[0]
        which = "It" if len(episodes) == 1 else f"The clearest, episode {number},"
        sentences.append(
            f"{which} began at {clock(episode.start_s)}, lasted {length(episode.end_s - episode.start_s)} and "
            f"covered up to {shown(episode.max_occupancy, percent)} of the view."
        )
    if sightings := report.sightings:
        seconds = sum(sighting.end_s - sighting.start_s for sighting in sightings)
        least = report.settings.thresholds.get("sighting")
        amount = f"{least * 100:g}\u00a0% of the view or more" if least else "part of the view"
        sentences.append(f"Blood, fresh or old, covered {amount} for {length(seconds)} in all.")
        if not episodes:
            sentences.append("It may be old blood, a still pool or a slow ooze.")
    elif not episodes:
        most = report.summary.max_occupancy
        amount = f"What was taken for blood never covered more than {percent(most)} of the view."
        sentences.append(amount if most >= 0.0005 else "No blood was seen.")
        sentences.append("A bleed out of the camera's sight cannot be found.")
    return " ".join(sentences)


def cautions(report: Report) -> list[tuple[str, str]]:
    """What limits this very result: a lead-in and the rest."""
    coverage, much = report.coverage, MUCH_UNMEASURED * report.video.duration_s
    found = []
    if report.format == 1:
        found.append(("Analysed by the earlier detector.", "It missed most real bleeds. Analyse the case again."))
    if report.settings.quick_look:
        advice = "Short bleeds can be missed, and rates and flow do not compare with a full analysis."
        found.append(("Quick look.", f"Only a few frames a second were analysed. {advice}"))
    if coverage.outside_s > much:
        advice = "If this is a bench or ex vivo recording, analyse it again with the bench box ticked, or with --bench."
        found.append((f"The scope seemed to be outside the body for {length(coverage.outside_s)}.", advice))
    if coverage.no_picture_s > much:
        found.append((f"There was no picture for {length(coverage.no_picture_s)}.", "That time has no figures."))
    return found


def tell_episode(episode: Episode, geometry: Geometry) -> str:
    story = f"{explain(episode)} It covered up to {shown(episode.max_occupancy, percent)} of the view."
    if episode.source:
        story += f" It was first seen {_place(episode.source, geometry)}."
    return story


def tell_sighting(sighting: Sighting) -> str:
    return f"It covered up to {shown(sighting.max_occupancy, percent)} of the view, outside any episode."


def _place(point: Point, geometry: Geometry) -> str:
    left, top, width, height = geometry.box
    row, column = (min(max(int(3 * share), 0), 2) for share in ((point.y - top) / height, (point.x - left) / width))
    return PLACES[row][column]
