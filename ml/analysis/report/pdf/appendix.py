"""What made the result, how to read it, and what it cannot say."""

from collections.abc import Iterator

from reportlab.platypus import Flowable, KeepTogether

from ml.analysis.report.pdf import words
from ml.analysis.report.pdf.theme import BULLET, HEADING, facts, text
from ml.analysis.report.types import Report

MOST_NOTES = 30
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
    ("Overlap", "Temporal IoU: how far the blood of one frame lies where that of the frame before did, from 0 to 1."),
    ("Change", "The area change ratio: the change in area from one frame to the next, as a share of the area."),
    (
        "Flow",
        "How far the blood's surface moved between two analysed frames, with the camera's motion removed: the mean, "
        "and the 95th percentile (p95). It is not the speed of bleeding.",
    ),
    ("Direction", "How far that movement went one way, from 0 (every way) to 1."),
    (words.MISSING, "Could not be measured. It does not mean zero."),
)
LIMITS = (
    "Trocar is a tool for research and review. It is not a medical device, and its figures have not been clinically "
    "validated. Check every finding against the recording.",
    "A picture has no scale. Areas say how much of the view was covered, not how much blood was lost, and they grow "
    "when the camera moves closer.",
    "Only what the camera saw is measured. Blood behind tissue, smoke or an instrument is missed, and red tissue can "
    "be taken for blood.",
    "A source is where new blood first showed, which need not be the vessel. The nearest instrument need not be the "
    "cause.",
)


def appendix(report: Report) -> Iterator[Flowable]:
    yield text("This analysis", HEADING)
    yield facts([(name, value) for name, value in _analysis(report) if value])
    if report.episodes or report.sightings or report.stretches:
        yield text("Reading the figures", HEADING)
        yield facts(TERMS, label_width=60)
    yield KeepTogether([text("Limits", HEADING), *(text(limit, BULLET) for limit in LIMITS)])
    yield from (text(limit, BULLET, "This model:") for limit in report.model.limits[:MOST_NOTES])


def _analysis(report: Report) -> Iterator[tuple[str, str]]:
    video, coverage, settings = report.video, report.coverage, report.settings
    field = words.shown(video.field_px, "{:,}")
    yield "Recording", f"{words.length(video.duration_s)}, {video.width} × {video.height}; the view is {field} px"
    pace = f", one every {settings.interval_s:.3g} s" if settings.interval_s else ""
    frames = " of ".join(words.shown(count, "{:,}") for count in (coverage.analysed_frames, video.frames))
    yield "Frames analysed", frames + pace + (" (a quick look)" if settings.quick_look else "")
    left_out = ((coverage.outside_s, "outside the body"), (coverage.no_picture_s, "with no picture"))
    parts = [f"{words.length(coverage.measured_s)} ({words.measured_share(report)})"]
    yield "Measured", "; ".join(parts + [f"{words.length(seconds)} {why}" for seconds, why in left_out if seconds])
    yield "Bench recording", "yes: views outside a body were measured too" if settings.bench else ""
    yield "Model", report.model.name
    yield "Model's SHA-256", report.model.sha256
    yield "Model's licence", report.model.licence
    yield "Thresholds", ", ".join(f"{name}\u00a0{value:g}" for name, value in settings.thresholds.items())
    yield from (("Note", notice) for notice in report.notices[:MOST_NOTES])
    if (more := len(report.notices) - MOST_NOTES) > 0:
        yield "Note", f"report.json has {more} more."
