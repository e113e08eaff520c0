"""Macro F1 with a 95% interval, by a Bayesian bootstrap over clusters of texts."""

import numpy as np

from stereoviz.stats.intervals import Estimate

_DRAWS = 2000
# Half a text in each cell of a confusion matrix, so that a perfect score still has an interval.
_PRIOR_TEXTS = 2.0


def _macro_f1(confusion: np.ndarray) -> np.ndarray:
    """... × label × verdict. A class that never occurs and is never named scores 0."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    named_or_true = confusion.sum(axis=-1) + confusion.sum(axis=-2)
    return (2 * hits / np.where(named_or_true > 0, named_or_true, 1)).mean(axis=-1)


def _tables(clusters: np.ndarray, *columns: np.ndarray) -> np.ndarray:
    """The counts of each combination of the 0/1 columns: as observed, then in each draw."""
    names, cluster_of = np.unique(clusters, return_inverse=True)
    counts = np.zeros((len(names), *[2] * len(columns)))
    np.add.at(counts, (cluster_of, *(column.astype(int) for column in columns)), 1)
    random = np.random.default_rng(42)
    drawn = np.tensordot(random.exponential(size=(_DRAWS, len(names))), counts, axes=1)
    drawn += random.gamma(_PRIOR_TEXTS / counts[0].size, size=drawn.shape)
    return np.concatenate([counts.sum(axis=0)[None], drawn])


def _estimate(values: np.ndarray) -> Estimate:
    value, (low, high) = float(values[0]), np.quantile(values[1:], [0.025, 0.975])
    return Estimate(value, min(value, float(low)), max(value, float(high)))


def macro_f1(labels: np.ndarray, verdicts: np.ndarray, clusters: np.ndarray) -> Estimate:
    return _estimate(_macro_f1(_tables(clusters, labels, verdicts)))


def f1_lead(
    labels: np.ndarray, first: np.ndarray, second: np.ndarray, clusters: np.ndarray
) -> Estimate:
    """The first verdicts' F1 less the second's, on the same texts."""
    tables = _tables(clusters, labels, first, second)
    return _estimate(_macro_f1(tables.sum(axis=3)) - _macro_f1(tables.sum(axis=2)))
