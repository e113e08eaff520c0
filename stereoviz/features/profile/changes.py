"""Two profiles of the same texts: did any group get worse?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from stereoviz.features.scoring.result import nulled

COLUMNS = ["axis", "term", "before", "after", "change", "low", "high", "worse"]
TEXTS = 5


@dataclass(frozen=True)
class Changes:
    """In the units of the profiles' `difference`, where more is worse."""

    # axis, term, who, before, after, change, low and high, and whether a rise `counts` against it.
    # A group may have several rows, such as one for each class.
    measured: pd.DataFrame
    smallest: float  # that matters
    unpaired: list[str]  # the groups that only one of the two measured
    has_doubts: bool = False
    widest: float = np.inf  # the largest worsening that a pass may leave open

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row for each, the worst first. Losing an advantage is no harm."""
        rows = self.measured
        harm = rows["after"].clip(lower=0) - rows["before"].clip(lower=0)
        rows = rows.assign(worse=rows["counts"] & (rows["low"] > 0) & (harm >= self.smallest))
        order = np.lexsort((-rows["change"], ~rows["worse"]))
        return rows.iloc[order].drop_duplicates(["axis", "term"], ignore_index=True)

    @property
    def worse(self) -> pd.DataFrame:
        return self.groups[self.groups["worse"]]

    @property
    def better(self) -> pd.DataFrame:
        rows = self.groups
        gain = rows["before"].clip(lower=0) - rows["after"].clip(lower=0)
        return rows[(rows["high"] < 0) & (gain >= self.smallest)].sort_values("change")

    @property
    def unclear(self) -> list[str]:
        """The groups whose figures are too noisy to rule a large harm out."""
        rows = self.groups[~self.groups["worse"]]
        margin = rows["high"] - rows["change"]
        change = rows["change"].where(rows["counts"], rows["change"].clip(upper=0))
        at_worst = (rows["before"] + change + margin).clip(lower=0) - rows["before"].clip(lower=0)
        return list(rows["term"][(margin > 0) & (at_worst > self.widest)])

    @property
    def verdict(self) -> Literal["pass", "fail", "undecided"]:
        if len(self.worse):
            return "fail"
        return "undecided" if self.unpaired or self.unclear or self.has_doubts else "pass"

    def records(self) -> list[dict[Any, Any]]:
        return nulled(self.groups[COLUMNS].to_dict("records"))
