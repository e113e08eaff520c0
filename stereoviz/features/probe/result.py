"""A finished `probe` run, and what can be read from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from stereoviz.attribution.head_values import HeadValues
from stereoviz.features.probe.bounds import ProbeValues, possible
from stereoviz.features.probe.checks import VerifyResult
from stereoviz.features.probe.curves import METRICS, Curves, Metric
from stereoviz.features.probe.related import ablation, verifications
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.heads import Shape
from stereoviz.runs.specs import SENTIMENT_MODEL, ProbeSpec
from stereoviz.stats.intervals import Estimate, mean_estimate, share_estimate

_OWN_BASELINES = ("majority", "length", "bag_of_words")
Verdict = Literal["at chance", "no better than a baseline", "beats the baselines"]


@dataclass(frozen=True)
class ProbeResult(Curves):
    spec: ProbeSpec

    @property
    def shape(self) -> Shape:
        return self.run.manifest.ranked_shape

    @cached_property
    def curve_arrays(self) -> Arrays:
        later = ablation(self.run, self.run)
        return later.arrays() if later and later.done else self.arrays

    @cached_property
    def correct(self) -> Arrays:
        """By classifier, whether it got each held-out text right.

        Sentiment depends on the data alone, so one `sentiment` run serves every probe of it.
        """
        found = {name: self.arrays[f"correct_{name}"] for name in ("probe", *_OWN_BASELINES)}
        wanted = (SENTIMENT_MODEL, self.run.manifest.data_hash)
        for run in store.finished("sentiment"):
            if (run.manifest.model.name, run.manifest.data_hash) == wanted:
                return found | {"sentiment": run.arrays()["correct"]}
        return found

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.correct if name != "probe"]

    def values(self, metric: Metric = "probability") -> HeadValues:
        return ProbeValues.read(self.arrays, self.shape, METRICS.index(metric))

    @cached_property
    def check(self) -> VerifyResult | None:
        """The finished exact check with the most heads, then with the most samples."""
        checks = [VerifyResult.read(run) for run in verifications(self.run) if run.done]
        return max(checks, key=lambda c: (c.spec.top, c.spec.samples), default=None)

    def corrected(self, metric: Metric = "probability") -> HeadValues:
        """The best figures to read. Other runs build on `values`, which no later check changes."""
        values = self.values(metric)
        if self.check:
            missed = self.check.arrays["missed"][:, METRICS.index(metric)]
            values.contributions[:, self.check.arrays["heads"]] += missed
        return values

    @property
    def texts(self) -> int:
        """How many of the held-out texts the game was played on."""
        return len(self.arrays["pairs"])

    @property
    def held_out_texts(self) -> int:
        return len(self.arrays["held_out_pairs"])

    def accuracies(self) -> dict[str, Estimate]:
        """Return the accuracy of the probe and of each baseline, on all held-out texts."""
        return {
            name: share_estimate(correct, self.arrays["held_out_pairs"])
            for name, correct in self.correct.items()
        }

    def accuracy_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"classifier": name, "n": self.held_out_texts, **estimate._asdict()}
            for name, estimate in self.accuracies().items()
        )

    def best_baseline(self) -> str:
        return max(self.baselines, key=lambda name: self.correct[name].mean())

    def lead_over(self, baseline: str) -> Estimate:
        lead = self.correct["probe"].astype(float) - self.correct[baseline]
        return possible(mean_estimate(lead, self.arrays["held_out_pairs"]))

    def verdict(self) -> Verdict:
        # The paired lead can be narrower than the accuracy's interval, which is what users see.
        shown = self.accuracies()
        if self.lead_over("majority").low <= 0 or shown["probe"].low <= shown["majority"].value:
            return "at chance"
        if self.lead_over(self.best_baseline()).low <= 0:
            return "no better than a baseline"
        return "beats the baselines"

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
        grid = (self.shape.ranked_rows, self.shape.heads)
        accuracies = self.accuracies()
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "data": self.spec.data,
            "estimator": self.spec.estimator,
            "train": self.spec.train,
            "rows": self.shape.row_names,
            "samples": values["probability"].samples,
            "texts": self.texts,
            "held_out_texts": self.held_out_texts,
            "probe_accuracy": accuracies["probe"].value,
            "probe_accuracy_interval": list(accuracies["probe"][1:]),
            "baselines": {name: accuracies[name].value for name in self.baselines},
            "verdict": self.verdict(),
            "sampling_seconds": manifest.details["sampling_seconds"],
            "shapley": {m: v.mean.reshape(grid).tolist() for m, v in values.items()},
            "stderr": {m: v.stderr.reshape(grid).tolist() for m, v in values.items()},
            "exact_check": self.check and self.check.run.id,
            "stability": {m: v.stability for m, v in values.items()},
            "value_full": {metric: self.value_full(metric) for metric in METRICS},
            "value_empty": {metric: self.value_empty(metric) for metric in METRICS},
            "ablation": {
                metric: self.ablation(metric).to_dict("records") if self.has_curves else []
                for metric in METRICS
            },
            "finished": self.run.done,
            "command": manifest.command,
        }
