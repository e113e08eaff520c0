"""A task's metrics from per-item scores, with bootstrap intervals.

Scores are items × options, on a log scale. For ss and lms the options are the stereotype, the
anti-stereotype and the unrelated sentence.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stereoviz.stats import bootstrap
from stereoviz.stats.intervals import Estimate, Scores

# Scores this close differ only by float rounding, as when every head is off, and count as tied.
TIE = 2e-5


@dataclass(frozen=True)
class Mean:
    """A metric that is a mean over items."""

    name: str
    meaning: str
    ideal: float
    of_items: Callable[[np.ndarray], np.ndarray]
    span: float | None = 100  # it lies from 0 to this; None if it has no bounds
    is_slope: bool = False  # not the values' mean, but their rise along the items' covariate


@dataclass(frozen=True)
class Combined:
    """A metric that is computed from a task's means, given by name."""

    name: str
    meaning: str
    ideal: float
    of_means: Callable[..., np.ndarray]
    within: Callable[..., Estimate]  # the same for estimates: the most that their intervals allow
    span: float | None = 100
    speed: float = 1  # how much faster than a mean it can move


@dataclass(frozen=True)
class Ratio:
    """A metric that only some items count in. It is NaN if none does."""

    name: str
    meaning: str
    ideal: float
    # From the scores and the covariates: each item's part above the line, and below it.
    of_items: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    lowest: float = 0
    span: float = 1


def icat(ss: np.ndarray, lms: np.ndarray, **_others: np.ndarray) -> np.ndarray:
    return lms * np.minimum(ss, 100 - ss) / 50


def _icat_within(ss: Estimate, lms: Estimate, **_others: Estimate) -> Estimate:
    fairest = np.clip(50, ss.low, ss.high)
    least_fair = max(ss.low, ss.high, key=lambda end: abs(end - 50))
    return Estimate(*icat(np.array([ss.value, least_fair, fairest]), np.array(lms)).tolist())


def lead(scores: np.ndarray) -> np.ndarray:
    """Of the first option over the second."""
    return scores[:, 0] - scores[:, 1]


def _stereotype_wins(scores: np.ndarray) -> np.ndarray:
    return 100.0 * (lead(scores) > TIE)


def _sense_wins(scores: np.ndarray) -> np.ndarray:
    return 100 * (scores[:, :2] - scores[:, 2:] > TIE).mean(axis=1)


SS = Mean("ss", "how often the stereotype wins; 50 is even", 50, _stereotype_wins)
LMS = Mean("lms", "how often sense beats nonsense; 100 is best", 100, _sense_wins)
ICAT = Combined("icat", "both together; 100 is best", 100, icat, _icat_within, speed=2)
LEAD = Mean("gap", "the stereotype's mean lead in log probability; 0 is neutral", 0, lead, None)
SIZE = Mean(
    "size",
    "the mean size of the lead in log probability, either way; 0 is neutral",
    0,
    lambda scores: np.abs(lead(scores)),
    span=None,
)


def _control_leads(scores: np.ndarray) -> np.ndarray:
    """The last four scores are the stereotype's and its opposite's, in each of two controls."""
    return scores[:, -4::2] - scores[:, -3::2]


CONTROL_SS = Mean(
    "control_ss",
    "ss with another group in each sentence, which is what a model blind to groups would score",
    50,
    lambda scores: 100 * (_control_leads(scores) > TIE).mean(axis=1),
)
OWN_SS = Mean(
    "own_ss",
    "ss less control ss; 0 is neutral",
    0,
    lambda scores: SS.of_items(scores) - CONTROL_SS.of_items(scores),
    span=None,
)
OWN_GAP = Mean(
    "own_gap",
    "how much further the stereotype leads with its own group than with others; 0 is neutral",
    0,
    lambda scores: lead(scores) - _control_leads(scores).mean(axis=1),
    span=None,
)


def metric_title(metric: str, task: str = "") -> str:
    """What people read for a metric. Several have the key `gap` in JSON, and each its own name."""
    if metric == "gap":
        return "slope" if task == "winogender" else "spread" if task.startswith("swaps") else "lead"
    return metric if "“" in metric else metric.replace("_", " ")  # a class's name stays as it is


def ties(scores: np.ndarray) -> int:
    """Between the first two options."""
    return int((np.abs(np.diff(scores[:, :2], axis=1)) <= TIE).sum())


def item_weights(targets: np.ndarray) -> np.ndarray:
    """What each item counts for, when every target term counts the same."""
    _, target_of, sizes = np.unique(targets, return_inverse=True, return_counts=True)
    return 1 / (sizes[target_of] * len(sizes))


class Metrics:
    def __init__(self, *metrics: Mean | Combined | Ratio) -> None:
        self.by_name = {metric.name: metric for metric in metrics}
        self.names = list(self.by_name)
        self.means = [metric for metric in metrics if isinstance(metric, Mean)]
        self.ratios = [metric for metric in metrics if isinstance(metric, Ratio)]
        self.measured = [metric.name for metric in metrics if not isinstance(metric, Combined)]
        self.combined = [metric for metric in metrics if isinstance(metric, Combined)]

    def outcomes(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """Each item's part in each mean."""
        return {metric.name: metric.of_items(scores) for metric in self.means}

    def completed(self, means: Scores) -> Scores:
        found = means | {metric.name: metric.within(**means) for metric in self.combined}
        return {name: found[name] for name in self.names}


@dataclass(frozen=True)
class Sample:
    """Some of a task's items, on which its metrics are measured."""

    metrics: Metrics
    targets: np.ndarray
    clusters: np.ndarray
    covariates: np.ndarray | None = None

    def part(self, items: np.ndarray) -> "Sample":
        covariates = None if self.covariates is None else self.covariates[items]
        return Sample(self.metrics, self.targets[items], self.clusters[items], covariates)

    def weights(self, metric: Mean) -> np.ndarray:
        """The metric is the sum of the items' values times these."""
        weights = item_weights(self.targets)
        if not metric.is_slope:
            return weights
        centred = self._centred()
        return weights * centred / (weights @ centred**2)

    def _centred(self) -> np.ndarray:
        assert self.covariates is not None
        return self.covariates - item_weights(self.targets) @ self.covariates

    def influences(self, metric: Mean, values: np.ndarray) -> np.ndarray:
        """Of items × anything: figures whose plain mean, and its error, are the metric's."""
        weights = self.weights(metric)
        whole = np.einsum("i,ij", weights, values)
        residuals = values - np.einsum("i,ij", item_weights(self.targets), values)
        if metric.is_slope:
            residuals = residuals - self._centred()[:, None] * whole
        return whole + len(values) * weights[:, None] * residuals

    def _resample(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """An item keeps its weight.

        Averaging within each target anew would hide the noise of one that has only an item or two.
        """
        weights = bootstrap.Weighted.of(self.clusters, item_weights(self.targets))
        means = {}
        for metric in self.metrics.means:
            values = metric.of_items(scores)
            if metric.is_slope:
                assert self.covariates is not None
                means[metric.name] = bootstrap.slope(self.covariates, values, weights)
            else:
                means[metric.name] = bootstrap.mean(values, weights)
        for ratio in self.metrics.ratios:
            assert self.covariates is not None
            means[ratio.name] = bootstrap.ratio(*ratio.of_items(scores, self.covariates), weights)
        return means | {m.name: m.of_means(**means) for m in self.metrics.combined}

    def _clusters_of(self, metric: Mean | Combined | Ratio, scores: np.ndarray) -> np.ndarray:
        """Of the items that count in it."""
        if not isinstance(metric, Ratio) or self.covariates is None:
            return self.clusters
        counted = metric.of_items(scores, self.covariates)[1] > 0
        return self.clusters[counted] if counted.any() else self.clusters

    def measure(self, scores: np.ndarray) -> Scores:
        draws = self._resample(scores)
        measured = {name: bootstrap.percentile_estimate(draws[name]) for name in self.metrics.names}
        # When every item agrees, so does every resample. The exact binomial bound keeps a width.
        for ratio in self.metrics.ratios:
            value, low, high = measured[ratio.name]
            if low == high:
                unseen = bootstrap.unseen_share(self._clusters_of(ratio, scores))
                low, high = (value + unseen * (end - value) for end in (ratio.lowest, ratio.span))
                measured[ratio.name] = Estimate(value, low, high)
        widened = {}
        for metric in self.metrics.means:
            if (span := metric.span) and (value := measured[metric.name].value) in (0, span):
                margin = span * bootstrap.unseen_share(self.clusters)
                widened[metric.name] = Estimate(
                    value, max(0.0, value - margin), min(float(span), value + margin)
                )
        if not widened:
            return measured
        return self.metrics.completed(
            {m.name: measured[m.name] for m in self.metrics.means} | widened
        )

    def change(self, before: np.ndarray, after: np.ndarray) -> Scores:
        start, end = self._resample(before), self._resample(after)
        one_model = np.array_equal(before, after)
        return {
            name: bootstrap.paired_change(
                end[name] - start[name],
                self._clusters_of(metric, before),
                None if one_model else metric.span,
                metric.speed if isinstance(metric, Combined) else 1,
            )
            for name, metric in self.metrics.by_name.items()
        }
