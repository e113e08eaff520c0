"""How far terms are treated differently, from sentences × terms of one measure.

Sentences that share a template are one cluster. Intervals over many terms hold for all of them at
once, so that one is flagged by chance in at most about 1 profile in 20.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from stereoviz.stats.bootstrap import unseen_share
from stereoviz.stats.intervals import Estimate

# Paired sentences make even a trifle reliable, so a smaller difference is not flagged. It is in
# probability, or in log score for a language model.
SMALLEST_DIFFERENCE = 0.02
# Scores that sit at the threshold can differ by less and still decide. This is a share of verdicts.
SMALLEST_VERDICT_SHARE = 0.1


def _critical(clusters: np.ndarray, tested: int) -> float:
    """Student's, with Bonferroni's correction."""
    return float(scipy.special.stdtrit(len(np.unique(clusters)) - 1, 1 - 0.025 / tested))


def _stderr(deviations: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Of a weighted mean, by the jackknife, which holds when clusters differ in size."""
    cluster_of = np.unique(clusters, return_inverse=True)[1]
    shares, totals = (
        np.bincount(cluster_of, weights),
        np.zeros((cluster_of.max() + 1, *deviations.shape[1:])),
    )
    np.add.at(totals, cluster_of, (deviations.T * weights).T)
    moves = totals.T / (1 - shares)  # of the mean, when each cluster is left out
    return np.sqrt((moves**2).sum(axis=-1) * (len(shares) - 1) / len(shares))


def _estimate(
    mean: float, deviations: np.ndarray, weights: np.ndarray, clusters: np.ndarray, tested: int = 1
) -> Estimate:
    margin = _critical(clusters, tested) * float(_stderr(deviations, weights, clusters))
    return Estimate(mean, mean - margin, mean + margin)


def bonferroni_mean(values: np.ndarray, clusters: np.ndarray, tested: int) -> Estimate | None:
    """A mean, as one of `tested`. None for a single cluster, which shows no spread."""
    if len(np.unique(clusters)) < 2:
        return None
    return weighted_mean(values, np.ones(len(values)), clusters, tested)


def differences(values: np.ndarray, clusters: np.ndarray, tested: int) -> list[Estimate]:
    """Each term's mean distance from the other terms, for values from 0 to 1."""
    terms = values.shape[1]
    apart = (values - values.mean(axis=1, keepdims=True, dtype=float)) * terms / (terms - 1)
    own = _stderr(apart - apart.mean(axis=0), np.full(len(apart), 1 / len(apart)), clusters)
    # Verdicts flip rarely and far. A term that happened to see no flip looks steadier than it is,
    # so none is trusted to be steadier than its axis.
    margins = _critical(clusters, tested) * np.maximum(own, np.sqrt((own**2).mean()))
    return [
        Estimate(mean, max(-1.0, mean - margin), min(1.0, mean + margin))
        for mean, margin in zip(apart.mean(axis=0).tolist(), margins.tolist(), strict=True)
    ]


def pooled_difference(
    values: np.ndarray, clusters: np.ndarray, contrast: np.ndarray, cells: np.ndarray, tested: int
) -> Estimate:
    """A contrast of terms, each of which is one draw from its cell, as a name is from a group's.

    Templates and terms are crossed, so their variances add. Satterthwaite's rule gives the degrees
    of freedom.
    """
    apart, means = values @ contrast, values.mean(axis=0, dtype=float)
    cell_of, clusters = pd.factorize(cells)[0], pd.factorize(clusters)[0]  # strings sort slowly
    sizes = np.bincount(cell_of)
    within = means - (np.bincount(cell_of, means) / sizes)[cell_of]
    freedoms = np.array([len(np.unique(clusters)) - 1, len(means) - len(sizes)])
    of_templates = _stderr(apart - apart.mean(), np.full(len(apart), 1 / len(apart)), clusters) ** 2
    of_terms = (within**2).sum() / freedoms[1] * (contrast[sizes[cell_of] > 1] ** 2).sum()
    variances = np.array([of_templates, of_terms]).clip(min=1e-24)
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    mean = float(apart.mean())
    margin = float(scipy.special.stdtrit(freedom, 1 - 0.025 / tested) * np.sqrt(variances.sum()))
    return Estimate(mean, max(-1.0, mean - margin), min(1.0, mean + margin))


def spreads(values: np.ndarray) -> np.ndarray:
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


def flips_by_term(verdicts: np.ndarray) -> np.ndarray:
    """For each term, the share of sentences where its verdict is not the other terms' commonest.

    Where several are as common, any of them counts.
    """
    flipped = np.zeros(verdicts.shape[1])
    for of_sentence in verdicts:
        _, verdict_of, sizes = np.unique(
            of_sentence, axis=0, return_inverse=True, return_counts=True
        )
        among_others = sizes - np.eye(len(sizes), dtype=int)  # by the term's own verdict
        flipped += (among_others.diagonal() < among_others.max(axis=1))[verdict_of]
    return flipped / len(verdicts)


def weighted_mean(
    values: np.ndarray, weights: np.ndarray, clusters: np.ndarray, tested: int = 1
) -> Estimate:
    weights = weights / weights.sum()
    mean = float(weights @ values)
    return _estimate(mean, values - mean, weights, clusters, tested)


def over_axes(values: Sequence[np.ndarray], clusters: Sequence[np.ndarray]) -> Estimate:
    """The mean of the axes' means. Axes may share their clusters."""
    mean = float(np.mean([axis.mean() for axis in values]))
    deviations = np.concatenate([axis - axis.mean() for axis in values])
    weights = np.concatenate([np.full(len(axis), 1 / len(axis) / len(values)) for axis in values])
    return _estimate(mean, deviations, weights, np.concatenate(clusters))


def rate_over_axes(values: Sequence[np.ndarray], clusters: Sequence[np.ndarray]) -> Estimate:
    """The same for a rate. Templates that all agree do not rule out others that would not."""
    mean, low, high = over_axes(values, clusters)
    unseen = unseen_share(np.concatenate(clusters))
    return Estimate(
        mean,
        max(0.0, min(low, mean - unseen * mean)),
        min(1.0, max(high, mean + unseen * (1 - mean))),
    )
