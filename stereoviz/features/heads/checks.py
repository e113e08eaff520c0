"""Finished `sentiment` and `ablate` runs, which are read beside a probe run."""

from dataclasses import dataclass
from typing import Any

from stereoviz.features.heads.curves import METRICS, Curves
from stereoviz.runs.result import Result
from stereoviz.runs.specs import AblateSpec, SentimentSpec
from stereoviz.stats.intervals import Estimate, share_estimate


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
