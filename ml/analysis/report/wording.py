"""Plain-language reasons for episodes, shared by the pages and the PDFs."""

from ml.analysis.report.types import Episode
from ml.bleeding.events import Evidence

REASONS: dict[Evidence, str] = {
    "flooded": "Blood flooded the view.",
    "spreading": "Blood was seen spreading over the tissue.",
    "appeared": "Fresh blood appeared, well above the earlier level.",
    "persistent": "Fresh blood stayed in view and kept changing.",
}


def explain(episode: Episode) -> str:
    """Return the reasons why an episode was reported, as sentences."""
    evidence = episode.evidence or ["spreading"]  # the only reason in report format 1
    return " ".join(reason for name, reason in REASONS.items() if name in evidence)
