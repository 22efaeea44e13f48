"""The user's options for an analysis."""

from dataclasses import dataclass
from pathlib import Path

from ml.analysis.report.types import Redaction
from ml.segment.bundle import Bundle


@dataclass(frozen=True)
class Options:
    models: tuple[Bundle, ...] = ()  # each class comes from the first that predicts it; empty for the default model
    masks: Path | None = None  # the user's own masks, in place of any model
    bench: bool = False  # measure and show views outside a body too
    overlay: bool = True
    quick: bool = False  # a few frames a second, and no overlay
    title: str = ""
    redact: bool = True  # find and hide text, insets and views outside a body
    redactions: tuple[Redaction, ...] = ()  # the user's own
    restored: tuple[Redaction, ...] = ()  # where and when automatic redactions are removed

    @property
    def draws_overlay(self) -> bool:
        return self.overlay and not self.quick

    @property
    def measures_outside(self) -> bool:
        """Return whether frames are measured even if they look as if taken outside the body."""
        return self.bench or self.masks is not None
