"""Estimating the scores at an unmeasured k from the measured points on either side."""

from typing import NamedTuple

import numpy as np

from stereoviz.evaluation import metrics
from stereoviz.stats.intervals import Z95, Estimate, Scores


class Between(NamedTuple):
    below: int
    above: int
    scores: Scores  # their ranges are for the figure that scoring this k would give


def estimate(k: int, measured: dict[int, np.ndarray], sample: metrics.Sample) -> Between:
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
