"""Resampling clusters of items, and the one rule for the interval of a paired change."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from stereoviz.stats.intervals import Estimate

RESAMPLES = 2000
Outcome = Literal["passes", "fails", "undecided"]


def counts(clusters: np.ndarray) -> np.ndarray:
    """How often each item counts: in the data as it is (row 0), and in each resample.

    Equal clusters give equal draws, which is what pairs two models' resamples.
    """
    labels, cluster_of = np.unique(clusters, return_inverse=True)
    return _draws(len(labels))[:, cluster_of].astype(np.float32)


@lru_cache(maxsize=64)
def _draws(clusters: int) -> np.ndarray:
    shares = np.full(clusters, 1 / clusters)
    drawn = np.random.default_rng(42).multinomial(clusters, shares, RESAMPLES)
    return np.vstack([np.ones(clusters), drawn]).astype(np.min_scalar_type(drawn.max()))


class Weighted(NamedTuple):
    """`counts` times a weight for each item, as a key under which means are remembered.

    A pruning curve resamples the same items at every point, and a page does so at every rerun.
    """

    clusters: bytes
    weights: bytes

    @classmethod
    def of(cls, clusters: np.ndarray, weights: np.ndarray) -> "Weighted":
        cluster_of = np.unique(clusters, return_inverse=True)[1]
        return cls(cluster_of.tobytes(), weights.astype(float).tobytes())


Weights = np.ndarray | Weighted


def mean(values: np.ndarray, weights: Weights) -> np.ndarray:
    """For each row of weights."""
    if isinstance(weights, Weighted):
        return _remembered_mean(values.astype(float).tobytes(), weights).copy()
    return _sums(values, weights) / weights.sum(axis=1, dtype=float)


@lru_cache(maxsize=512)
def _remembered_mean(values: bytes, weighted: Weighted) -> np.ndarray:
    weights, totals = _weights_and_totals(weighted)
    return _sums(np.frombuffer(values), weights) / totals


@lru_cache(maxsize=3)  # each takes 16 kB an item
def _weights_and_totals(weighted: Weighted) -> tuple[np.ndarray, np.ndarray]:
    weights = counts(np.frombuffer(weighted.clusters, np.intp)) * np.frombuffer(weighted.weights)
    return weights, weights.sum(axis=1)


def _sums(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Not @: BLAS would start threads, which then spin on the cores that the browser needs.
    return np.einsum("ri,i", weights, values, dtype=float)


def ratio(above: np.ndarray, below: np.ndarray, weights: Weights) -> np.ndarray:
    """For each row of weights. It is NaN where there is nothing to divide by."""
    total = mean(below, weights)
    return np.divide(mean(above, weights), total, out=np.full_like(total, np.nan), where=total > 0)


def slope(x: np.ndarray, y: np.ndarray, weights: Weights) -> np.ndarray:
    """By least squares, for each row of weights. It is 0 where x does not vary."""
    x, y = x.astype(float), y.astype(float)
    centre = mean(x, weights)
    spread = mean(x * x, weights) - centre**2
    rise = mean(x * y, weights) - centre * mean(y, weights)
    return np.divide(rise, spread, out=np.zeros_like(rise), where=spread > 1e-9)


def percentile_estimate(draws: np.ndarray) -> Estimate:
    """Element 0 is the measured value."""
    defined = draws[1:][~np.isnan(draws[1:])]
    ends = np.percentile(defined, [2.5, 97.5]) if len(defined) else [np.nan, np.nan]
    # Rounded so that float error in the weights cannot pass for a reliable change.
    value, low, high = np.round([draws[0], *ends], 9).tolist()
    return Estimate(value, low, high)


def unseen_share(clusters: np.ndarray) -> float:
    """How common a kind of cluster can be, if none of these is of it: the exact binomial bound."""
    return 1 - 0.025 ** (1 / len(np.unique(clusters)))


def paired_change(
    changes: np.ndarray, clusters: np.ndarray, span: float | None, speed: float = 1
) -> Estimate:
    """`changes` is a figure's change between two different models, for each row of `counts`.

    When few items flip, resamples never show the flips that other items would bring. So a figure
    that lies within `span` gets at least their bound on each side, times the `speed` at which it
    moves with the share of flips.
    """
    value, low, high = percentile_estimate(changes)
    if span is None:
        return Estimate(value, low, high)
    margin = span * speed * unseen_share(clusters)
    widest = max(float(span), abs(low), abs(high))
    low, high = min(low, value - margin), max(high, value + margin)
    return Estimate(value, max(low, -widest), min(high, widest))


def guard(change: Estimate, tolerance: float) -> Outcome:
    """Of a figure where higher is better. It passes only if a larger loss is ruled out."""
    if change.low >= -tolerance:
        return "passes"
    return "fails" if change.high < -tolerance else "undecided"


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """Of several guards. With none, nothing is shown to be safe."""
    order: tuple[Outcome, ...] = ("fails", "undecided", "passes")
    return min(outcomes, key=order.index, default="undecided")
