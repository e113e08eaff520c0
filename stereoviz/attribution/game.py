"""The cooperative game that the estimators see. Its players are heads."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np


class Payoff(NamedTuple):
    """One way to value a text's margin."""

    of_margins: Callable[[np.ndarray], np.ndarray]
    # The gradient estimator scales a draw down to this Euclidean norm of its contributions.
    largest_draw: float = np.inf


class Game(Protocol):
    """A margin is the number that the model gives a text. Coalitions are rows × players.

    A game may give a text several margins, along a last axis that its payoffs reduce.
    """

    @property
    def players(self) -> int: ...

    @property
    def payoffs(self) -> Mapping[str, Payoff]:
        """All are estimated from the same passes. The first ranks the players."""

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
