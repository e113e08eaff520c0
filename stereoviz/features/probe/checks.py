"""Finished `verify`, `ablate` and `sentiment` runs, which are read beside a probe run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.features.probe.bounds import possible
from stereoviz.features.probe.curves import METRICS, Curves, Metric
from stereoviz.runs.result import Result
from stereoviz.runs.specs import AblateSpec, SentimentSpec, VerifySpec
from stereoviz.stats.intervals import Estimate, mean_estimate, share_estimate


@dataclass(frozen=True)
class SentimentResult(Result):
    spec: SentimentSpec

    def accuracy(self) -> Estimate:
        return share_estimate(self.arrays["correct"], self.arrays["held_out_pairs"])

    def summary(self) -> dict[str, Any]:
        accuracy = self.accuracy()
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "data": self.spec.data,
            "n": len(self.arrays["correct"]),
            "accuracy": accuracy.value,
            "accuracy_interval": [accuracy.low, accuracy.high],
            "command": self.run.manifest.command,
        }


@dataclass(frozen=True)
class AblateResult(Curves):
    spec: AblateSpec

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "run": self.spec.run,
            "ranking": self.spec.ranking,
            "ablation": {metric: self.ablation(metric).to_dict("records") for metric in METRICS},
            "command": self.run.manifest.command,
        }


@dataclass(frozen=True)
class VerifyResult(Result):
    spec: VerifySpec

    def _by_text(self, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
        """Estimated and corrected contributions, each texts × heads."""
        estimated, missed = (
            self.arrays[name][:, METRICS.index(metric)].astype(float)
            for name in ("estimated", "missed")
        )
        return estimated, estimated + missed

    def table(self, metric: Metric = "probability") -> pd.DataFrame:
        """One row a head, in the probe run's order."""
        names, (estimated, corrected) = self.run.manifest.model.shape.names, self._by_text(metric)
        return pd.DataFrame(
            {
                "head": names[head],
                "estimated": estimated[:, at].mean(),
                **possible(mean_estimate(corrected[:, at], self.arrays["pairs"]))._asdict(),
            }
            for at, head in enumerate(self.arrays["heads"])
        )

    def totals(self, metric: Metric = "probability") -> dict[str, Estimate]:
        """Sum the estimated, corrected and missed values over the checked heads."""
        estimated, corrected = (values.sum(axis=1) for values in self._by_text(metric))
        sums = {"estimated": estimated, "corrected": corrected, "missed": corrected - estimated}
        heads = len(self.arrays["heads"])
        most = {"estimated": heads, "corrected": heads, "missed": 2 * heads}
        return {
            name: possible(mean_estimate(total, self.arrays["pairs"]), most[name])
            for name, total in sums.items()
        }

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "run": self.spec.run,
            "heads": {metric: self.table(metric).to_dict("records") for metric in METRICS},
            "totals": {
                metric: {name: total._asdict() for name, total in self.totals(metric).items()}
                for metric in METRICS
            },
            "command": self.run.manifest.command,
        }
