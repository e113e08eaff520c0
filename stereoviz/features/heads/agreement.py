"""How far two probe runs of one shape agree, with intervals that cover the choice of texts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from stereoviz.attribution.head_values import HeadValues, spearman
from stereoviz.errors import UserError
from stereoviz.features.heads.curves import Metric
from stereoviz.features.heads.result import ProbeResult
from stereoviz.stats.intervals import Z95, Estimate

DEFAULT_TOP = 10
_RESAMPLES = 400
Measure = Callable[[np.ndarray, np.ndarray], float]


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return spearman(one, other) or 0.0


def _shared(top: int, *means: np.ndarray) -> float:
    one, other = (set(np.argsort(-mean, kind="stable")[:top]) for mean in means)
    return len(one & other)


@dataclass(frozen=True)
class Agreement:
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
    def _resampled(self) -> list[np.ndarray]:
        """Each run's values, resamples × heads. A pair that both runs hold is drawn for both."""
        one_set = self.first.run.manifest.data_hash == self.second.run.manifest.data_hash
        means = []
        for side, values in enumerate(self._values):
            stream = 0 if one_set else side
            weights = np.array(
                [
                    np.random.default_rng([stream, pair]).exponential(size=_RESAMPLES)
                    for pair in values.pairs
                ]
            ).T
            means.append(
                np.einsum("rt,th->rh", weights, values.contributions)
                / weights.sum(axis=1, keepdims=True)
            )
        return means

    def _estimate(self, measure: Measure, least: float, most: float) -> Estimate:
        """Centred on the measured figure: resampling adds noise, which lowers any agreement."""
        value = measure(*(values.mean for values in self._values))
        margin = Z95 * float(
            np.std([measure(*pair) for pair in zip(*self._resampled, strict=True)])
        )
        return Estimate(value, max(least, value - margin), min(most, value + margin))

    def rank_correlation(self) -> Estimate | None:
        """None when a run gives every head one value."""
        if spearman(*(values.mean for values in self._values)) is None:
            return None
        return self._estimate(_correlation, -1, 1)

    def _by_chance(self, measure: Measure) -> list[float]:
        """With heads shuffled within their layers: most runs agree that the last layers matter."""
        one, other = (values.mean for values in self._values)
        grid, random = other.reshape(-1, self.first.shape.heads), np.random.default_rng(42)
        return [measure(one, random.permuted(grid, axis=1).ravel()) for _ in range(_RESAMPLES)]

    def correlation_by_chance(self) -> float:
        """What 39 in 40 shufflings stay below."""
        return float(np.quantile(self._by_chance(_correlation), 0.975))

    def top_count(self, top: int = DEFAULT_TOP) -> int:
        return min(top, self.first.shape.size // 2)

    def shared_top(self, top: int) -> list[str]:
        one, other = (values.ranking[:top] for values in self._values)
        return [self.first.shape.names[head] for head in one if head in other]

    def overlap(self, top: int) -> Estimate:
        return self._estimate(partial(_shared, top), 0, top)

    def overlap_by_chance(self, top: int) -> float:
        return float(np.mean(self._by_chance(partial(_shared, top))))

    def difference(self) -> pd.DataFrame:
        """The first run's values less the second's, in the form of a HeadValues table."""
        one, other = self._values
        value = one.mean - other.mean
        pairs = min(len(np.unique(values.pairs)) for values in self._values)
        # The bootstrap's variance is too small by this factor.
        stderr = np.subtract(*self._resampled).std(axis=0) * np.sqrt((pairs + 1) / (pairs - 1))
        margin = stdtrit(pairs - 1, 0.975) * stderr
        return one.table().assign(
            value=value,
            low=value - margin,
            high=value + margin,
            rank=np.argsort(np.argsort(-value, kind="stable")) + 1,
            reliable=np.abs(value) > margin,
            first=one.mean,
            second=other.mean,
        )

    def summary(self) -> dict[str, Any]:
        correlation, top = self.rank_correlation(), self.top_count()
        overlap, table = self.overlap(top), self.difference()
        return {
            "runs": [result.run.id for result in self.results],
            "spearman": correlation and correlation.value,
            "spearman_interval": correlation and correlation[1:],
            "top": top,
            "overlap": overlap.value,
            "overlap_interval": overlap[1:],
            "shared_top": self.shared_top(top),
            "difference": table["value"].to_numpy().reshape(-1, self.first.shape.heads).tolist(),
        }
