"""Estimating a mask's scores: from the items scored so far, or from the points beside it."""

from typing import NamedTuple

import numpy as np

from stereoviz.evaluation import metrics
from stereoviz.stats.intervals import Z95, Estimate, Scores


def _around(value: float, margin: float, metric: metrics.Mean) -> Estimate:
    ends = np.array([value, value - margin, value + margin])
    return Estimate(*(ends.clip(0, metric.span) if metric.span else ends).tolist())


def from_items(
    nearest: np.ndarray, seen: np.ndarray, scores: np.ndarray, sample: metrics.Sample
) -> Scores:
    """The nearest stored mask's figure, plus the paired difference on the items seen so far.

    `seen` is a random sample of the items. The interval is for the figure that all items will give.
    """
    before, after = sample.metrics.outcomes(nearest), sample.metrics.outcomes(scores)
    result = {}
    for metric in sample.metrics.means:
        name, wins, weights = metric.name, before[metric.name], sample.weights(metric)
        unseen = np.delete(weights, seen)
        differences = after[name] - wins[seen]
        mean = differences.mean()
        value = weights @ wins + weights[seen] @ differences + unseen.sum() * mean
        # One imagined flip each way keeps a width when no flip has been seen yet.
        variance = (((differences - mean) ** 2).sum() + 2 * (metric.span or 0) ** 2) / (
            len(seen) + 1
        )
        margin = Z95 * np.sqrt(variance * (unseen.sum() ** 2 / len(seen) + (unseen**2).sum()))
        # One flip among the first ten items would swing the figure by ten points. So the figure
        # follows only the part of the difference that stands above its noise, and the range all.
        noise = variance / len(seen)
        doubted = unseen.sum() * mean * noise / max(noise, mean**2) if mean else 0.0
        _, low, high = _around(value, margin, metric)
        result[name] = Estimate(_around(value - doubted, 0, metric).value, low, high)
    return sample.metrics.completed(result)


class Between(NamedTuple):
    below: int
    above: int
    scores: Scores  # their ranges are for the figure that scoring this k would give


def between(k: int, measured: dict[int, np.ndarray], sample: metrics.Sample) -> Between:
    """Means move in a straight line, and icat follows from them.

    Each item whose outcome differs at the two ends turns at some head between. The range allows for
    that, and for one head bringing the whole change.
    """
    below, above = max(at for at in measured if at < k), min(at for at in measured if at > k)
    share = (k - below) / (above - below)
    start, end = (sample.metrics.outcomes(measured[end]) for end in (below, above))
    scores = {}
    for metric in sample.metrics.means:
        name, weights = metric.name, sample.weights(metric)
        steps = weights * (end[name] - start[name])
        first, change = weights @ start[name], steps.sum()
        margin = Z95 * np.sqrt(share * (1 - share) * ((steps**2).sum() + change**2))
        value = first + share * change
        scores[name] = _around(value, margin, metric)
    return Between(below, above, sample.metrics.completed(scores))
