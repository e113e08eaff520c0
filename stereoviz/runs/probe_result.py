"""A finished `probe` run, and what can be read from it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from stereoviz.runs.files import Arrays
from stereoviz.runs.head_values import METRICS, HeadValues, Metric, payoff
from stereoviz.runs.intervals import Estimate, mean_estimate, share_estimate
from stereoviz.runs.specs import ProbeSpec
from stereoviz.runs.store import Run

BASELINES = ("majority", "length", "bag_of_words")
ABLATION_ORDERS = ("top-down", "bottom-up", "random")
Verdict = Literal["at chance", "no better than a baseline", "beats the baselines"]


@dataclass(frozen=True)
class ProbeResult:
    run: Run
    spec: ProbeSpec
    arrays: Arrays

    def values(self, metric: Metric = "probability") -> HeadValues:
        return HeadValues.read(self.arrays, self.run.manifest.model.shape, metric)

    @property
    def texts(self) -> int:
        """How many of the held-out texts the game was played on."""
        return len(self.arrays["pairs"])

    @property
    def held_out_texts(self) -> int:
        return len(self.arrays["held_out_pairs"])

    def accuracies(self) -> dict[str, Estimate]:
        """The probe's and the baselines', on all held-out texts."""
        return {
            name: share_estimate(self.arrays[f"correct_{name}"], self.arrays["held_out_pairs"])
            for name in ("probe", *BASELINES)
        }

    def accuracy_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"classifier": name, "n": self.held_out_texts, **estimate._asdict()}
            for name, estimate in self.accuracies().items()
        )

    def best_baseline(self) -> str:
        return max(BASELINES, key=lambda name: self.arrays[f"correct_{name}"].mean())

    def lead_over(self, baseline: str) -> Estimate:
        lead = self.arrays["correct_probe"].astype(float) - self.arrays[f"correct_{baseline}"]
        return mean_estimate(lead, self.arrays["held_out_pairs"])

    def verdict(self) -> Verdict:
        if self.lead_over("majority").low <= 0:
            return "at chance"
        if self.lead_over(self.best_baseline()).low <= 0:
            return "no better than a baseline"
        return "beats the baselines"

    def ablation(self, metric: Metric = "probability") -> pd.DataFrame:
        estimate = share_estimate if metric == "accuracy" else mean_estimate
        table = pd.DataFrame(
            {"order": order, "removed": removed, **estimate(row, self.arrays["pairs"])._asdict()}
            for order, curve in zip(ABLATION_ORDERS, self._payoffs(metric), strict=True)
            for removed, row in zip(self.arrays["ablation_removed"], curve, strict=True)
        )
        return table.assign(low=table["low"].clip(lower=0), high=table["high"].clip(upper=1))

    def ablation_gap(self, metric: Metric = "probability") -> tuple[int, Estimate]:
        """Bottom-up less top-down, at a step fixed in advance: about 30% of the heads."""
        removed = self.arrays["ablation_removed"]
        step = int(np.abs(removed - 0.3 * removed[-1]).argmin())
        top_down, bottom_up, _ = self._payoffs(metric)[:, step]
        return int(removed[step]), mean_estimate(bottom_up - top_down, self.arrays["pairs"])

    def value_full(self, metric: Metric) -> float:
        return float(self._payoffs(metric)[0, 0].mean())

    def value_empty(self, metric: Metric) -> float:
        return float(self._payoffs(metric)[0, -1].mean())

    def top_texts(self, head: int, count: int) -> pd.DataFrame:
        """The corpus rows to which this head contributes most, in either direction.

        By probability: one text's accuracy takes so few values that the list would be all ties.
        """
        contributions = self.values().contributions[:, head]
        top = np.argsort(-np.abs(contributions), kind="stable")[:count]
        columns = {"row": self.arrays["rows"], "label": self.arrays["labels"]}
        return pd.DataFrame(columns | {"contribution": contributions}).iloc[top]

    def summary(self) -> dict[str, Any]:
        manifest = self.run.manifest
        values = {metric: self.values(metric) for metric in METRICS}
        grid = (manifest.model.shape.layers, manifest.model.shape.heads)
        accuracies = self.accuracies()
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "data": self.spec.data,
            "estimator": self.spec.estimator,
            "samples": values["probability"].samples,
            "texts": self.texts,
            "held_out_texts": self.held_out_texts,
            "probe_accuracy": accuracies["probe"].value,
            "probe_accuracy_interval": list(accuracies["probe"][1:]),
            "baselines": {name: accuracies[name].value for name in BASELINES},
            "verdict": self.verdict(),
            "sampling_seconds": manifest.details["sampling_seconds"],
            "shapley": {m: v.mean.reshape(grid).tolist() for m, v in values.items()},
            "stderr": {m: v.stderr.reshape(grid).tolist() for m, v in values.items()},
            "stability": {m: v.stability for m, v in values.items()},
            "value_full": {metric: self.value_full(metric) for metric in METRICS},
            "value_empty": {metric: self.value_empty(metric) for metric in METRICS},
            "ablation": {metric: self.ablation(metric).to_dict("records") for metric in METRICS},
            "command": manifest.command,
        }

    def _payoffs(self, metric: Metric) -> np.ndarray:
        return payoff(self.arrays["ablation_margins"].astype(np.float64), metric)
