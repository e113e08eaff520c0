"""The cooperative game that the estimators see. Its players are heads."""

from typing import Protocol

import numpy as np


class Game(Protocol):
    """A margin is the probe's log-odds for a text's right label.

    Coalitions are boolean arrays, rows × players.
    """

    @property
    def players(self) -> int: ...

    def margins_of(self, text: int, coalitions: np.ndarray) -> np.ndarray:
        """One text's margin under each coalition."""

    def linearise(self, texts: np.ndarray, coalitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's margin under its own coalition, and its gradient in every gate."""
