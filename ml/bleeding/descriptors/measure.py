"""What works out one descriptor."""

from abc import ABC, abstractmethod
from typing import Any

from ml.bleeding.observation import Observation


class Measure(ABC):
    """Each episode, sighting and summary gets a deep copy. A case has a million frames, so it keeps none of them."""

    @abstractmethod
    def add(self, seen: Observation) -> None:
        """Takes, in order, each frame in which blood was measured. In an episode, `seen` shows only its own blood."""

    @abstractmethod
    def value(self) -> Any:
        """None if it could not be measured."""
