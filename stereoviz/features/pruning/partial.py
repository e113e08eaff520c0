"""Estimating a mask's scores while only some of the items have been scored."""

import numpy as np

from stereoviz.evaluation import metrics
from stereoviz.stats.intervals import Z95, Estimate, Scores


def estimate(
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
