"""What the episode detector reports."""

from typing import Literal

LIKELY = 0.5  # the score from which an episode is likely; below it, an episode is possible

Evidence = Literal["spreading", "appeared", "persistent", "flooded"]
