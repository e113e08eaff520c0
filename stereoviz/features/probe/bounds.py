"""Intervals that hold only possible values.

A probe's payoffs lie from 0 to 1, so no head or ablation can change one by more than 1. With very
few texts, Student's interval goes far beyond that.
"""

import numpy as np
import pandas as pd

from stereoviz.attribution.head_values import HeadValues
from stereoviz.stats.intervals import Estimate


def possible(change: Estimate, most: float = 1) -> Estimate:
    """Clip an interval to ±`most`, but keep it around an approximate value that overshoots."""
    value, low, high = change
    return Estimate(value, max(low, min(-most, value)), min(high, max(most, value)))


def possible_rows(changes: pd.DataFrame, most: float = 1) -> pd.DataFrame:
    return changes.assign(
        low=changes["low"].clip(lower=np.minimum(-most, changes["value"])),
        high=changes["high"].clip(upper=np.maximum(most, changes["value"])),
    )


class ProbeValues(HeadValues):
    def table(self) -> pd.DataFrame:
        return possible_rows(super().table())

    def layer_totals(self) -> pd.DataFrame:
        return possible_rows(super().layer_totals(), self.shape.heads)
