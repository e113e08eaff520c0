"""How a probe's result is measured, and its curves as heads are removed in several orders."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
import scipy

from stereoviz.attribution.game import Payoff
from stereoviz.features.probe.bounds import possible
from stereoviz.runs.files import Arrays
from stereoviz.runs.result import Result
from stereoviz.stats.intervals import Estimate, mean_estimate, share_estimate

Metric = Literal["probability", "accuracy"]
METRICS: tuple[Metric, ...] = get_args(Metric)
# A text's payoff, from the probe's log-odds for its right label.
PAYOFFS: dict[str, Payoff] = {
    "probability": Payoff(lambda margins: scipy.special.expit(margins), largest_draw=1.0),
    "accuracy": Payoff(lambda margins: (margins > 0).astype(float)),
}
# A run holds the first two, three or four.
ABLATION_ORDERS = ("top-down", "bottom-up", "random", "decoder")


class Curves(Result):
    @property
    def curve_arrays(self) -> Arrays:
        return self.arrays

    @property
    def has_curves(self) -> bool:
        """Without them it holds only their two ends, which all orders share."""
        return len(self.curve_arrays["ablation_margins"]) > 1

    def ablation(self, metric: Metric = "probability") -> pd.DataFrame:
        estimate = share_estimate if metric == "accuracy" else mean_estimate
        table = pd.DataFrame(
            {"order": order, "removed": removed, **estimate(row, self.arrays["pairs"])._asdict()}
            for order, curve in zip(ABLATION_ORDERS, self._payoffs(metric), strict=False)
            for removed, row in zip(self.curve_arrays["ablation_removed"], curve, strict=True)
            if order != "decoder" or removed <= self.arrays["decoder_heads"]
        )
        return table.assign(low=table["low"].clip(lower=0), high=table["high"].clip(upper=1))

    def ablation_gap(self, metric: Metric = "probability") -> tuple[int, Estimate]:
        """Bottom-up less top-down, at a step fixed in advance: about 30% of the heads."""
        removed = self.curve_arrays["ablation_removed"]
        step = int(np.abs(removed - 0.3 * removed[-1]).argmin())
        top_down, bottom_up, *_ = self._payoffs(metric)[:, step]
        gap = mean_estimate(bottom_up - top_down, self.arrays["pairs"])
        return int(removed[step]), possible(gap)

    def value_full(self, metric: Metric) -> float:
        return float(self._payoffs(metric)[0, 0].mean())

    def value_empty(self, metric: Metric) -> float:
        return float(self._payoffs(metric)[0, -1].mean())

    def _payoffs(self, metric: Metric) -> np.ndarray:
        return PAYOFFS[metric].of_margins(self.curve_arrays["ablation_margins"].astype(np.float64))
