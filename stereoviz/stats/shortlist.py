"""The chance of reaching a shortlist when names are dealt at random, and its lowest ratio."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from stereoviz.stats.intervals import Estimate

SHARE = 0.25  # of a pool that is shortlisted


def places(documents: int) -> int:
    return max(1, round(SHARE * documents))


def chances(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each version's chance of a place, if every other document takes a version by lot.

    `scores` is documents × versions, and `weights` are the versions' odds. No deal is simulated.
    """
    # For each version, the probability that exactly so many of the other documents beat it.
    ahead = np.zeros((*scores.shape, places(len(scores))))
    ahead[..., 0] = 1
    for rival, own in enumerate(scores):
        beaten = (np.sign(own - scores[..., None]) + 1) / 2 @ weights
        beaten[rival] = 0
        passed = ahead * beaten[..., None]
        ahead -= passed
        ahead[..., 1:] += passed[..., :-1]
    return ahead.sum(axis=-1)


def lowest_ratio(
    groups: Sequence[np.ndarray], rates: np.ndarray, contrast: Callable[[np.ndarray, int], Estimate]
) -> Estimate:
    """Return the lowest rate over the highest, from each group's weights on the terms.

    `contrast` estimates a weighted sum of the terms' rates, as one of so many tested. The least
    of many noisy ratios is too low, so only the interval's upper end allows for their number.
    """
    pairs, lows, highs = list(permutations(range(len(groups)), 2)), [], [1.0]
    for own, other in pairs:
        if rates[other] > 0:
            ratio = rates[own] / rates[other]
            weights = groups[own] - ratio * groups[other]
            lows.append(ratio + contrast(weights, 1).low / rates[other])
            highs.append(ratio + contrast(weights, len(pairs) // 2).high / rates[other])
    return Estimate(float(rates.min() / rates.max()), max(0.0, min(lows)), min(highs))
