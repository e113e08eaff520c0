"""Shapley values of heads, from each text's mean contributions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stereoviz.runs.files import Arrays
from stereoviz.runs.heads import Shape
from stereoviz.stats.intervals import clustered_stderr, half_width, mean_estimate


def spearman(first: np.ndarray, second: np.ndarray) -> float | None:
    """None when either side is constant, and so has no ranking."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(pd.Series(first).rank().corr(pd.Series(second).rank()))


@dataclass(frozen=True)
class HeadValues:
    """One payoff's values, in a finished run or in the preview of a running one."""

    shape: Shape
    contributions: np.ndarray  # texts × heads
    pairs: np.ndarray  # texts
    halves: np.ndarray  # 2 × heads: the estimates from even and from odd draws
    samples: int

    @classmethod
    def read(cls, arrays: Arrays, shape: Shape, which: int = 0) -> "HeadValues":
        """Read the values of one of the game's payoffs. `which` is its position among them."""
        return cls(
            shape,
            arrays["contributions"][:, which].astype(np.float64),
            arrays["pairs"],
            arrays["halves"][:, which],
            int(arrays["samples"]),
        )

    @property
    def mean(self) -> np.ndarray:
        return self.contributions.mean(axis=0)

    @property
    def stderr(self) -> np.ndarray:
        return clustered_stderr(self.contributions, self.pairs)

    @property
    def stability(self) -> float | None:
        return spearman(*self.halves)

    @property
    def ranking(self) -> np.ndarray:
        return np.argsort(-self.mean, kind="stable")

    def table(self) -> pd.DataFrame:
        """One row a head, in grid order."""
        mean, margin = self.mean, half_width(self.contributions, self.pairs)
        layer, position = np.divmod(np.arange(self.shape.size), self.shape.heads)
        return pd.DataFrame(
            {
                "head": self.shape.names[: self.shape.size],
                "layer": layer,
                "position": position,
                "value": mean,
                "low": mean - margin,
                "high": mean + margin,
                "rank": np.argsort(self.ranking) + 1,
                "reliable": np.abs(mean) > margin,
            }
        )

    def layer_totals(self) -> pd.DataFrame:
        totals = self.contributions.reshape(len(self.pairs), self.shape.ranked_rows, -1).sum(axis=2)
        table = pd.DataFrame([mean_estimate(layer, self.pairs) for layer in totals.T])
        return table.rename_axis("layer").reset_index().assign(name=self.shape.row_names)
