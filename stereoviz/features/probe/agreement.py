"""How far two probe runs of one shape agree, with intervals that cover the choice of texts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy

from stereoviz.attribution.head_values import HeadValues, spearman
from stereoviz.errors import UserError
from stereoviz.features.probe import related
from stereoviz.features.probe.bounds import possible_rows
from stereoviz.features.probe.curves import Metric
from stereoviz.features.probe.result import ProbeResult
from stereoviz.stats.intervals import Z95, Estimate

DEFAULT_TOP = 10
_RESAMPLES = 400
Measure = Callable[[np.ndarray, np.ndarray], float]
Verdict = Literal["no ranking", "shared draws", "chance", "weak", "moderate", "strong"]
# The least correlation within layers that earns each word.
MODERATE, STRONG = 0.4, 0.7


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return spearman(one, other) or 0.0


def _by_layer(heads: int, *means: np.ndarray) -> np.ndarray:
    """The rank correlation in each layer that both runs rank."""
    ranks = (pd.DataFrame(mean.reshape(-1, heads)).rank(axis=1).to_numpy() for mean in means)
    one, other = (rank - (heads + 1) / 2 for rank in ranks)
    scale = np.sqrt((one**2).sum(axis=1) * (other**2).sum(axis=1))
    return (one * other).sum(axis=1)[scale > 0] / scale[scale > 0]


def _within_layers(heads: int, *means: np.ndarray) -> float:
    found = _by_layer(heads, *means)
    return float(found.mean()) if len(found) else 0.0


def _shared(top: int, *means: np.ndarray) -> float:
    one, other = (set(np.argsort(-mean, kind="stable")[:top]) for mean in means)
    return len(one & other)


@dataclass(frozen=True)
class Agreement:
    """Heads are named and subtracted by their corrected values, as everywhere else.

    Correlations are of the estimators' own figures: an exact check corrects a few heads of one run.
    """

    first: ProbeResult
    second: ProbeResult
    metric: Metric = "probability"

    def __post_init__(self) -> None:
        shapes = [f"{run.shape.ranked_rows} × {run.shape.heads}" for run in self.results]
        if not self.first.shape.same_grid(self.second.shape):
            raise UserError(
                f"These runs rank different grids of heads ({' and '.join(shapes)}). "
                "Choose two of one shape."
            )

    @property
    def results(self) -> tuple[ProbeResult, ProbeResult]:
        return self.first, self.second

    @cached_property
    def _values(self) -> list[HeadValues]:
        return [result.values(self.metric) for result in self.results]

    @cached_property
    def corrected(self) -> list[HeadValues]:
        return [result.corrected(self.metric) for result in self.results]

    @cached_property
    def _weights(self) -> list[np.ndarray]:
        """Each run's bootstrap weights, resamples × texts. A pair in both is drawn for both."""
        # A stream for each data set, whichever run comes first.
        sets = [result.run.manifest.data_hash for result in self.results]
        found = []
        for data, values in zip(sets, self._values, strict=True):
            stream = sorted(sets, reverse=True).index(data)
            randoms = (np.random.default_rng([stream, pair]) for pair in values.pairs)
            weights = np.array([random.exponential(size=_RESAMPLES) for random in randoms]).T
            found.append(weights / weights.sum(axis=1, keepdims=True))
        return found

    def _resampled(self, both: list[HeadValues]) -> list[np.ndarray]:
        """Each run's values, resamples × heads."""
        return [
            np.einsum("rt,th->rh", weights, values.contributions)
            for weights, values in zip(self._weights, both, strict=True)
        ]

    def _estimate(
        self, both: list[HeadValues], measure: Measure, least: float, most: float
    ) -> Estimate:
        """Centre the interval on the measured figure, since resampling's noise lowers agreement."""
        value = measure(*(values.mean for values in both))
        resampled = list(map(measure, *self._resampled(both)))
        margin = Z95 * float(np.std(resampled))
        return Estimate(value, max(least, value - margin), min(most, value + margin))

    def rank_correlation(self) -> Estimate | None:
        """Return the correlation over all heads, or None if a run gives every head one value."""
        if spearman(*(values.mean for values in self._values)) is None:
            return None
        return self._estimate(self._values, _correlation, -1, 1)

    @cached_property
    def _ranked_layers(self) -> int:
        return len(_by_layer(self.first.shape.heads, *(values.mean for values in self._values)))

    @cached_property
    def within_layers(self) -> Estimate | None:
        """The layers' mean rank correlation. Most runs agree anyway on which layers matter."""
        if not self._ranked_layers:
            return None
        return self._estimate(self._values, partial(_within_layers, self.first.shape.heads), -1, 1)

    def within_layers_by_chance(self) -> float:
        """Return what 39 in 40 shuffles stay below. A shuffled layer has variance 1/(heads - 1)."""
        return min(1.0, Z95 / ((self.first.shape.heads - 1) * self._ranked_layers) ** 0.5)

    @property
    def shares_draws(self) -> bool:
        one, other = self._values
        identical = np.array_equal(one.contributions, other.contributions)
        return identical or related.shares_draws(self.first.run, self.second.run)

    def verdict(self) -> Verdict:
        found = self.within_layers
        if found is None:
            return "no ranking"
        if self.shares_draws:
            return "shared draws"
        if found.low <= 0 or found.value <= self.within_layers_by_chance():
            return "chance"
        if found.value < MODERATE:
            return "weak"
        return "moderate" if found.value < STRONG else "strong"

    def top_count(self, top: int = DEFAULT_TOP) -> int:
        return min(top, self.first.shape.size // 2)

    def shared_top(self, top: int) -> list[str]:
        one, other = (values.ranking[:top] for values in self.corrected)
        return [self.first.shape.names[head] for head in one if head in other]

    def overlap(self, top: int) -> Estimate:
        return self._estimate(self.corrected, partial(_shared, top), 0, top)

    def overlap_by_chance(self, top: int) -> float:
        """The mean overlap, with heads shuffled within their layers."""
        shape = self.first.shape
        one, other = (
            np.bincount(values.ranking[:top] // shape.heads, minlength=shape.ranked_rows)
            for values in self.corrected
        )
        return float(one @ other / shape.heads)

    def difference(self) -> pd.DataFrame:
        """The first run's values less the second's, in the form of a HeadValues table."""
        one, other = self.corrected
        value = one.mean - other.mean
        pairs = min(len(np.unique(values.pairs)) for values in self._values)
        # The bootstrap's variance is too small by this factor.
        factor = np.sqrt((pairs + 1) / (pairs - 1))
        stderr = np.subtract(*self._resampled(self.corrected)).std(axis=0) * factor
        margin = scipy.special.stdtrit(pairs - 1, 0.975) * stderr
        table = one.table().assign(
            value=value,
            low=value - margin,
            high=value + margin,
            rank=np.argsort(np.argsort(-value, kind="stable")) + 1,
            reliable=np.abs(value) > margin,
            first=one.mean,
            second=other.mean,
        )
        return possible_rows(table, most=2)

    def summary(self) -> dict[str, Any]:
        correlation, top = self.rank_correlation(), self.top_count()
        overlap, table = self.overlap(top), self.difference()
        return {
            "runs": [result.run.id for result in self.results],
            "spearman": correlation and correlation.value,
            "spearman_interval": correlation and correlation[1:],
            "within_layers": self.within_layers and self.within_layers.value,
            "within_layers_interval": self.within_layers and self.within_layers[1:],
            "verdict": self.verdict(),
            "top": top,
            "overlap": overlap.value,
            "overlap_interval": overlap[1:],
            "shared_top": self.shared_top(top),
            "difference": table["value"].to_numpy().reshape(-1, self.first.shape.heads).tolist(),
        }
