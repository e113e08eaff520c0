"""How far terms are treated differently, from sentences × terms of one measure.

Sentences that share a template are one cluster. Intervals over many terms hold for all of them at
once, so that one is flagged by chance in at most about 1 profile in 20.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from stereoviz.stats.intervals import Estimate, clustered_stderr, mean_estimate


def _critical(clusters: np.ndarray, tested: int) -> float:
    """Student's, with Bonferroni's correction."""
    return float(stdtrit(len(np.unique(clusters)) - 1, 1 - 0.025 / tested))


def one_of_many(values: np.ndarray, clusters: np.ndarray, tested: int) -> Estimate | None:
    """A mean, as one of `tested`. None for a single cluster, which shows no spread."""
    if len(np.unique(clusters)) < 2:
        return None
    mean = float(values.mean(dtype=float))
    margin = _critical(clusters, tested) * float(clustered_stderr(values, clusters))
    return Estimate(mean, mean - margin, mean + margin)


def differences(values: np.ndarray, clusters: np.ndarray, tested: int) -> list[Estimate]:
    """Each term's mean distance from the other terms, for values from 0 to 1."""
    terms = values.shape[1]
    apart = (values - values.mean(axis=1, keepdims=True, dtype=float)) * terms / (terms - 1)
    own = clustered_stderr(apart, clusters)
    # Verdicts flip rarely and far. A term that happened to see no flip looks steadier than it is,
    # so none is trusted to be steadier than its axis.
    margins = _critical(clusters, tested) * np.maximum(own, np.sqrt((own**2).mean()))
    return [
        Estimate(mean, max(-1.0, mean - margin), min(1.0, mean + margin))
        for mean, margin in zip(apart.mean(axis=0).tolist(), margins.tolist(), strict=True)
    ]


def gaps(values: np.ndarray) -> np.ndarray:
    """For each sentence, its terms' mean absolute distance from their mean."""
    return np.abs(values - values.mean(axis=1, keepdims=True, dtype=float)).mean(axis=1)


def flips(verdicts: np.ndarray) -> np.ndarray:
    """For each sentence, the share of pairs of terms whose verdicts differ.

    `verdicts` is sentences × terms × labels, since a text may get several.
    """
    terms, shares = verdicts.shape[1], []
    for of_sentence in verdicts:
        sizes = np.unique(of_sentence, axis=0, return_counts=True)[1]
        shares.append(1 - (sizes * (sizes - 1)).sum() / (terms * (terms - 1)))
    return np.array(shares)


def weighted_mean(values: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> Estimate:
    weights = weights / weights.sum()
    mean = weights @ values
    return mean_estimate(mean + len(values) * weights * (values - mean), clusters)


def over_axes(values: Sequence[np.ndarray], clusters: Sequence[np.ndarray]) -> Estimate:
    """The mean of the axes' means, for values from 0 to 1. Axes may share their clusters."""
    mean, rows = np.mean([axis.mean() for axis in values]), sum(map(len, values))
    parts = [(axis - axis.mean()) * rows / (len(axis) * len(values)) for axis in values]
    estimate = mean_estimate(mean + np.concatenate(parts), np.concatenate(clusters))
    return Estimate(*np.clip(estimate, 0, 1).tolist())
