"""The cooperative game that the estimators see. Its players are heads."""

from typing import Protocol

import numpy as np


class Game(Protocol):
    """A margin is the probe's log-odds for a text's right label.

    Coalitions are boolean arrays, rows × players.
    """

    @property
    def players(self) -> int: ...

    @property
    def pairs(self) -> np.ndarray:
        """Each text's pair. Estimators give the texts of a pair the same random draws.

        Much of what a coalition does is to push every text towards one label. On a stereotype and
        its counterpart those pushes cancel, which about halves the variance and adds no bias.
        """

    def margins_of(self, text: int, coalitions: np.ndarray) -> np.ndarray:
        """One text's margin under each coalition."""

    def linearise(self, texts: np.ndarray, coalitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's margin under its own coalition, and its gradient in every gate."""
