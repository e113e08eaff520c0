"""A finished `glue` run: each task's usual metrics, with paired bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.runs.files import Arrays
from stereoviz.runs.metrics import percentile_estimate
from stereoviz.runs.specs import GlueSpec, GlueTask
from stereoviz.runs.store import Run

_RESAMPLES = 1000
# Each takes resamples × rows of labels and of predictions.
Metric = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)


def _accuracy(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return (labels == predictions).mean(axis=1)


def _f1(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return _ratio(2 * (labels * predictions).sum(axis=1), (labels + predictions).sum(axis=1))


def _pearson(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """On two classes, this is Matthews' correlation."""
    x, y = (side - side.mean(axis=1, keepdims=True) for side in (labels, predictions))
    return _ratio((x * y).sum(axis=1), np.sqrt((x**2).sum(axis=1) * (y**2).sum(axis=1)))


def _spearman(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return _pearson(*(pd.DataFrame(side).rank(axis=1).to_numpy() for side in (labels, predictions)))


_METRICS: dict[GlueTask, dict[str, Metric]] = {
    "cola": {"Matthews": _pearson},
    "sst2": {"accuracy": _accuracy},
    "mrpc": {"F1": _f1, "accuracy": _accuracy},
    "stsb": {"Pearson": _pearson, "Spearman": _spearman},
    "rte": {"accuracy": _accuracy},
}


@dataclass(frozen=True)
class GlueResult:
    run: Run
    spec: GlueSpec
    arrays: Arrays

    def table(self) -> pd.DataFrame:
        """In points (× 100), on the dev rows."""
        rows = []
        for task in self.spec.tasks:
            labels = self.arrays[f"{task}/labels"]
            size = len(labels)
            drawn = np.random.default_rng(42).integers(size, size=(_RESAMPLES, size))
            drawn = np.vstack([np.arange(size), drawn])
            for name, metric in _METRICS[task].items():
                full, pruned = (
                    100 * metric(labels[drawn], self.arrays[f"{task}/{side}"][drawn])
                    for side in ("full", "pruned")
                )
                change = percentile_estimate(pruned - full)
                rows.append(
                    {
                        "task": task,
                        "train_rows": int(self.arrays[f"{task}/train_rows"]),
                        "n": size,
                        "metric": name,
                        "full": full[0],
                        "pruned": pruned[0],
                        "change": change.value,
                        "low": change.low,
                        "high": change.high,
                    }
                )
        return pd.DataFrame(rows)

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "prune": list(self.spec.prune),
            "fine_tune": self.spec.fine_tune,
            "results": self.table().to_dict("records"),
            "command": self.run.manifest.command,
        }
