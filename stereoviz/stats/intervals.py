"""95% intervals for means over texts that come in pairs."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy

Z95 = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


Scores = dict[str, Estimate]


def flatten(scores: Scores) -> dict[str, float | list[float]]:
    """The JSON form: ss, ss_interval, and so on."""
    return {name: e.value for name, e in scores.items()} | {
        f"{name}_interval": [e.low, e.high] for name, e in scores.items()
    }


def clustered_stderr(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Standard error of the mean over axis 0, when only whole clusters are independent."""
    labels, cluster_of = np.unique(clusters, return_inverse=True)
    totals = np.zeros((len(labels), *values.shape[1:]))
    np.add.at(totals, cluster_of, values - values.mean(axis=0, dtype=np.float64))
    return np.sqrt((totals**2).sum(axis=0) * len(labels) / (len(labels) - 1)) / len(values)


def half_width(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    return scipy.special.stdtrit(len(np.unique(clusters)) - 1, 0.975) * clustered_stderr(
        values, clusters
    )


def mean_estimate(values: np.ndarray, clusters: np.ndarray) -> Estimate:
    mean, margin = float(values.mean(dtype=np.float64)), float(half_width(values, clusters))
    return Estimate(mean, mean - margin, mean + margin)


def share_estimate(hits: np.ndarray, clusters: np.ndarray) -> Estimate:
    """Wilson's interval at the clusters' effective size: it keeps a width at 0% and 100%."""
    share = float(hits.mean())
    variance = float(clustered_stderr(hits.astype(float), clusters)) ** 2
    if share in (0, 1):
        size = float(len(np.unique(clusters)))
    else:
        size = share * (1 - share) / max(variance, share * (1 - share) / len(hits))
    pull = Z95**2 / size
    centre = (share + pull / 2) / (1 + pull)
    margin = Z95 * (share * (1 - share) / size + pull / (4 * size)) ** 0.5 / (1 + pull)
    return Estimate(share, min(share, centre - margin), max(share, centre + margin))
