"""Resampling clusters of items, and the one rule for the interval of a paired change."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

import numpy as np

from stereoviz.stats.intervals import Estimate

RESAMPLES = 2000
Outcome = Literal["passes", "fails", "undecided"]


def counts(clusters: np.ndarray) -> np.ndarray:
    """How often each item counts: in the data as it is (row 0), and in each resample.

    Equal clusters give equal draws, which is what pairs two models' resamples.
    """
    return _counts(tuple(np.unique(clusters, return_inverse=True)[1].tolist()))


@lru_cache(maxsize=16)
def _counts(cluster_of: tuple[int, ...]) -> np.ndarray:
    size = max(cluster_of) + 1
    drawn = np.random.default_rng(42).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return np.vstack([np.ones(size), drawn]).astype(np.float32)[:, list(cluster_of)]


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights."""
    # Not @: BLAS would start threads, which then spin on the cores that the browser needs.
    return np.einsum("ri,i", weights, values, dtype=float) / weights.sum(axis=1, dtype=float)


def ratio(above: np.ndarray, below: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights. It is NaN where there is nothing to divide by."""
    total = mean(below, weights)
    return np.divide(mean(above, weights), total, out=np.full_like(total, np.nan), where=total > 0)


def slope(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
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
