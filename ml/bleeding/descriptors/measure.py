"""The base class for computing a descriptor."""

from abc import ABC, abstractmethod
from typing import Any

from ml.bleeding.observation import Observation


class Measure(ABC):
    """Computes one descriptor without keeping frames. Each episode, sighting and summary gets a deep copy."""

    @abstractmethod
    def add(self, observation: Observation) -> None:
        """Add the next frame in which blood was measured. For an episode, the mask has only the episode's blood."""

    @abstractmethod
    def value(self) -> Any:
        """Return the descriptor's value, or None if it could not be measured."""
