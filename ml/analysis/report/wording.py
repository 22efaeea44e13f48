"""Plain-language reasons for episodes, shared by the pages and the PDFs."""

from ml.analysis.report.types import Episode, Report
from ml.bleeding.events import Evidence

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
