"""A finished `glue` run: each task's usual metrics, with paired bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.runs.result import Result
from stereoviz.runs.specs import GlueSpec, GlueTask
from stereoviz.stats import bootstrap

TOLERANCE = 5.0  # the loss, in points, that a guard must rule out
# Labels, predictions, and resamples × rows of weights.
Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)


def _accuracy(labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return bootstrap.mean(labels == predictions, weights)


def _f1(labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    hits, named = (bootstrap.mean(v, weights) for v in (labels * predictions, labels + predictions))
    return _ratio(2 * hits, named)


def _pearson(labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """On two classes, this is Matthews' correlation."""

    def covariance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        both, first, second = (bootstrap.mean(v, weights) for v in (x * y, x, y))
        return both - first * second

    x, y = labels - labels.mean(), predictions - predictions.mean()
    return _ratio(covariance(x, y), np.sqrt((covariance(x, x) * covariance(y, y)).clip(min=0)))


def _spearman(labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    x, y = (pd.Series(side).rank().to_numpy() for side in (labels, predictions))
    return _pearson(x, y, weights)


_METRICS: dict[GlueTask, dict[str, Metric]] = {
    "cola": {"Matthews": _pearson},
    "sst2": {"accuracy": _accuracy},
    "mrpc": {"F1": _f1, "accuracy": _accuracy},
    "stsb": {"Pearson": _pearson, "Spearman": _spearman},
    "rte": {"accuracy": _accuracy},
}


@dataclass(frozen=True)
class GlueResult(Result):
    spec: GlueSpec

    def table(self) -> pd.DataFrame:
        """In points (× 100), on the dev rows."""
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        return pd.DataFrame(
            self._row(task, name) for task in self.spec.tasks for name in _METRICS[task]
        )

    def _row(self, task: GlueTask, name: str) -> dict[str, object]:
        labels, metric = self.arrays[f"{task}/labels"].astype(float), _METRICS[task][name]
        rows = np.arange(len(labels))
        weights = bootstrap.counts(rows)
        full, pruned = (
            100 * metric(labels, self.arrays[f"{task}/{side}"].astype(float), weights)
            for side in ("full", "pruned")
        )
        # A correlation moves twice as fast as an accuracy.
        speed = 1 if metric in (_accuracy, _f1) else 2
        change = bootstrap.paired_change(pruned - full, rows, 100, speed)
        constant = [
            100 * metric(labels, np.full(len(rows), one), weights[:1]) for one in (0.0, 1.0)
        ]
        at_chance = bool(bootstrap.percentile_estimate(full).low <= np.max(constant))
        return {
            "task": task,
            "train_rows": int(self.arrays[f"{task}/train_rows"]),
            "n": len(rows),
            "metric": name,
            "full": full[0],
            "pruned": pruned[0],
            "change": change.value,
            "low": change.low,
            "high": change.high,
            "at_chance": at_chance,
            # What the full model cannot do, pruning cannot be seen to harm.
            "outcome": "undecided" if at_chance else bootstrap.guard(change, TOLERANCE),
        }

    def outcomes(self) -> dict[str, bootstrap.Outcome]:
        """Each task's worst, leaving out the figures that are at chance."""
        table = self.table().query("not at_chance")
        return {
            str(task): bootstrap.worst(rows["outcome"])
            for task, rows in table.groupby("task", sort=False)
        }

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "prune": list(self.spec.prune),
            "fine_tune": self.spec.fine_tune,
            "tolerance": TOLERANCE,
            "outcome": bootstrap.worst(self.outcomes().values()),
            "results": self.table().to_dict("records"),
            "command": self.run.manifest.command,
        }
