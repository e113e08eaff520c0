"""A finished `accuracy` run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.runs.result import Result
from stereoviz.runs.specs import AccuracySpec
from stereoviz.stats import bootstrap
from stereoviz.stats.intervals import Estimate, Scores, flatten, share_estimate


@dataclass(frozen=True)
class AccuracyResult(Result):
    spec: AccuracySpec

    @property
    def points(self) -> list[int]:
        return self.arrays["removed"].tolist()

    @property
    def texts(self) -> int:
        return len(self.arrays["labels"])

    def _verdicts(self, k: int) -> np.ndarray:
        return self.arrays["positive"][self.points.index(k)]

    def _correct(self, k: int) -> np.ndarray:
        return (self._verdicts(k) == self.arrays["labels"]).astype(float)

    def accuracy(self, k: int) -> Estimate:
        return share_estimate(self._correct(k), self.arrays["pairs"])

    def unchanged(self, k: int) -> Estimate:
        """The share of texts that keep the full model's verdict. It needs no labels."""
        return share_estimate(self._verdicts(k) == self._verdicts(0), self.arrays["pairs"])

    def change(self, k: int) -> Estimate:
        pairs = self.arrays["pairs"]
        changes = bootstrap.mean(self._correct(k) - self._correct(0), bootstrap.counts(pairs))
        return bootstrap.paired_change(changes, pairs, 1 if k else None)

    @property
    def majority(self) -> float:
        """The accuracy of always giving the more common label."""
        share = float(self.arrays["labels"].mean())
        return max(share, 1 - share)

    def measures(self, k: int) -> Scores:
        return {
            "accuracy": self.accuracy(k),
            "change": self.change(k),
            "unchanged": self.unchanged(k),
        }

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"k": k, "measure": name, **estimate._asdict()}
            for k in self.points
            for name, estimate in self.measures(k).items()
        )

    def summary(self) -> dict[str, Any]:
        points = [{"k": k} | flatten(self.measures(k)) for k in self.points]
        return {
            "id": self.run.id,
            "n": self.texts,
            "positive_class": self.spec.positive_class,
            "majority": self.majority,
            "points": points,
            "command": self.run.manifest.command,
        }
