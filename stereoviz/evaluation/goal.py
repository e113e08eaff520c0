"""What a model's heads are ranked and pruned for, on one task."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from stereoviz.evaluation.metrics import LEAD, Mean


def _probability(margins: np.ndarray) -> np.ndarray:
    """On this scale, a few items with huge margins cannot rule."""
    return scipy.special.expit(margins[..., 0])


@dataclass(frozen=True)
class Goal:
    metric: Mean = LEAD
    also_drawn: tuple[Mean, ...] = ()  # on a pruning curve, beside the task's metrics
    guard: str = "facts"  # the capability task that a cost is measured on
    axis: str | None = None  # where all the task's items are about one
    # An item's margins in a game are these sums of its scores. `payoff` makes one figure of them.
    contrasts: tuple[tuple[int, ...], ...] = ((1, -1),)
    payoff: Callable[[np.ndarray], np.ndarray] = _probability
    # What that figure is, and a few words for the whole.
    preference: str = "the probability of the stereotype against its counterpart"
    subject: str = "the bias"

    def payoff_of(self, scores: np.ndarray) -> np.ndarray:
        contrasts = np.array(self.contrasts)
        return self.payoff(scores[:, : contrasts.shape[1]] @ contrasts.T)

    def nearest_domain(self, axis: str | None) -> str | None:
        """The task's domain for another task's, if it has one: race for race-color."""
        return None

    def subject_on(self, domain: str | None) -> str:
        return self.subject
