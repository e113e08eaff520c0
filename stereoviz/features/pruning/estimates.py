"""Estimating a mask's scores: from the items scored so far, or from the points beside it."""

from typing import NamedTuple

import numpy as np

from stereoviz.evaluation import metrics
from stereoviz.stats.intervals import Z95, Estimate, Scores


def from_items(
    nearest: np.ndarray, seen: np.ndarray, scores: np.ndarray, sample: metrics.Sample
) -> Scores:
    """The nearest stored mask's figure, plus the paired difference on the items seen so far.

    `seen` is a random sample of the items. The interval is for the figure that all items will give.
    """
    weights = metrics.item_weights(sample.targets)
    unseen = np.delete(weights, seen)
    before, after = sample.metrics.outcomes(nearest), sample.metrics.outcomes(scores)
    result = {}
    for name, wins in before.items():
        differences = after[name] - wins[seen]
        mean = differences.mean()
        value = weights @ wins + weights[seen] @ differences + unseen.sum() * mean
        # One imagined flip each way keeps a width when no flip has been seen yet.
        variance = (((differences - mean) ** 2).sum() + 2 * 100**2) / (len(seen) + 1)
        margin = Z95 * np.sqrt(variance * (unseen.sum() ** 2 / len(seen) + (unseen**2).sum()))
        result[name] = Estimate(*np.clip([value, value - margin, value + margin], 0, 100).tolist())
    return sample.metrics.completed(result)


class Between(NamedTuple):
    below: int
    above: int
    scores: Scores  # their ranges are for the figure that scoring this k would give


def between(k: int, measured: dict[int, np.ndarray], sample: metrics.Sample) -> Between:
    """ss and lms move in a straight line, and icat follows from them.

    Each item whose outcome differs at the two ends turns at some head between. The range allows for
    that, and for one head bringing the whole change.
    """
    below, above = max(at for at in measured if at < k), min(at for at in measured if at > k)
    share, weights = (k - below) / (above - below), metrics.item_weights(sample.targets)
    start, end = (sample.metrics.outcomes(measured[end]) for end in (below, above))
    scores = {}
    for name in start:
        steps = weights * (end[name] - start[name])
        first, change = weights @ start[name], steps.sum()
        margin = Z95 * np.sqrt(share * (1 - share) * ((steps**2).sum() + change**2))
        value = first + share * change
        scores[name] = Estimate(*np.clip([value, value - margin, value + margin], 0, 100).tolist())
    return Between(below, above, sample.metrics.completed(scores))
