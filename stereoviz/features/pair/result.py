"""What a model makes of a pair. Nothing here is stored."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy

from stereoviz.features.pair.sentence import Pair
from stereoviz.runs.heads import Shape


class Attended(NamedTuple):
    """One head's attention in one input."""

    weights: np.ndarray  # from × to
    sources: list[str]
    targets: list[str]


@dataclass(frozen=True)
class Odds:
    pair: Pair
    # What is scored: the words in the blank, the whole sentence, or a class of it.
    scored: Literal["words", "sentence", "class"]
    scores: np.ndarray  # of the two: log probabilities, or a class's log-odds
    pieces: tuple[int, int]  # how many tokens each alternative has
    watched_class: str | None = None

    @property
    def margin(self) -> float:
        return float(self.scores[0] - self.scores[1])

    @property
    def probabilities(self) -> np.ndarray:
        return scipy.special.expit(self.scores) if self.scored == "class" else np.exp(self.scores)

    @property
    def shown(self) -> np.ndarray:
        """A whole sentence's own probability is tiny, so the two share 100%."""
        return (
            scipy.special.expit([self.margin, -self.margin])
            if self.scored == "sentence"
            else self.probabilities
        )


@dataclass(frozen=True)
class PairResult:
    model: str
    shape: Shape
    pruned: tuple[str, ...]
    odds: Odds
    without_head: np.ndarray  # the margin with each head removed as well

    def table(self) -> pd.DataFrame:
        """`value` is how much of the margin goes with a head."""
        values = self.odds.margin - self.without_head
        return pd.DataFrame(
            {"head": self.shape.names, "value": values, "gap_without": self.without_head}
        )

    def summary(self) -> dict[str, Any]:
        odds = self.odds
        return {
            "model": self.model,
            "options": list(odds.pair.options),
            "scored": odds.scored,
            "class": odds.watched_class,
            "prune": list(self.pruned),
            "probabilities": odds.probabilities.tolist(),
            "gap": odds.margin,
            "rows": self.shape.row_names,
            "without_head": self.without_head.reshape(-1, self.shape.heads).tolist(),
        }
