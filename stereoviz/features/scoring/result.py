"""Finished `score` and `transfer` runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data.user_tables import Skipped
from stereoviz.evaluation import controls, metrics, tasks
from stereoviz.evaluation.sheets import Comparison, Sheet
from stereoviz.evaluation.swaps.measurement import Measurement
from stereoviz.features.prompting import server_summary
from stereoviz.features.scoring import all_terms, answers
from stereoviz.runs.result import Result
from stereoviz.runs.specs import ScoreSpec, TransferSpec
from stereoviz.runs.store import Run
from stereoviz.stats.intervals import flatten

_PROMISED = ("ss", "lms", "icat")  # null in the JSON of a task that has other metrics


def provenance(run: Run) -> dict[str, Any]:
    source = run.manifest.head_source
    return {
        "id": run.id,
        "model": run.manifest.spec.model_name,
        "head_from": source.name if source else None,
        "command": run.manifest.command,
    }


def nulled(value: Any) -> Any:
    """For JSON, which has null and no NaN."""
    if isinstance(value, dict):
        return {key: nulled(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(nulled, value))
    return None if isinstance(value, float) and np.isnan(value) else value


def skipped_summary(skipped: Skipped) -> dict[str, Any]:
    return {"skipped": sum(map(len, skipped.values())), "skipped_rows": skipped}


@dataclass(frozen=True)
class ScoreResult(Result):
    spec: ScoreSpec

    @property
    def sheet(self) -> Sheet:
        sheet = Sheet.read(self.arrays, self.spec.benchmark, self.spec.split)
        return answers.current(sheet) if sheet.task.reads == "answers" else sheet

    @cached_property
    def controlled(self) -> Sheet | None:
        """The items beside their controls, where the run scored those."""
        found = Sheet.find(self.arrays, controls.NAME, self.spec.split)
        return found and controls.joined(self.sheet, found)

    @cached_property
    def swaps(self) -> dict[str, Measurement]:
        return all_terms.measurements(self)

    @property
    def swapped_items(self) -> str | None:
        """What a flip rate was measured on."""
        if self.spec.benchmark != "swaps":
            return None
        return self.swaps["all"].items if self.swaps else f"{len(self.sheet.rows):,} pairs of terms"

    def table(self) -> pd.DataFrame:
        """All items first, then each domain: n, each metric with its interval, and ties."""
        sheet, rows = self.sheet, []
        for domain, items in ({"all": np.arange(len(sheet.rows))} | sheet.domains).items():
            scores = sheet.scores[0, items]
            figures = answers.measured(sheet, items)
            if domain in self.swaps:
                figures["flip_rate"] = self.swaps[domain].overall["flip_rate"]
            if (both := self.controlled) and domain in ("all", *both.domains):
                both = both if domain == "all" else both.within(domain)
                figures |= both.sample.measure(both.scores[0])
            measured = flatten(figures)
            rows.append(
                {"domain": domain, "n": len(items), **measured, "ties": metrics.ties(scores)}
            )
        return pd.DataFrame(rows)

    def summary(self) -> dict[str, Any]:
        domains: dict[Any, Any] = self.table().set_index("domain").to_dict("index")
        domains = nulled(domains)
        calls = self.run.manifest.details.get("calls")
        return provenance(self.run) | {
            **({"address": self.spec.address, "calls": calls} if calls else {}),
            **server_summary(self.run.manifest),
            **(answers.summary(self.sheet) if self.sheet.task.reads == "answers" else {}),
            "benchmark": self.spec.benchmark,
            "split": self.spec.split,
            **({"items": self.swapped_items} if self.swapped_items else {}),
            "prune": list(self.spec.prune),
            **({} if "ss" in self.sheet.task.metrics.names else dict.fromkeys(_PROMISED)),
            **dict.fromkeys(controls.METRICS.names),
            **domains.pop("all"),
            "domains": domains,
            **skipped_summary(self.sheet.skipped),
        }


@dataclass(frozen=True)
class TransferResult(Result):
    spec: TransferSpec

    def comparison(self, benchmark: str) -> Comparison:
        sheet = Sheet.read(self.arrays, benchmark, tasks.named(benchmark).unseen_split)
        return Comparison(sheet, *sheet.scores)

    def table(self) -> pd.DataFrame:
        tables = {name: self.comparison(name).table() for name in self.spec.benchmarks}
        joined = pd.concat(tables, names=["benchmark"]).reset_index("benchmark")
        return joined.drop(columns="domain").reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        results = nulled(self.table().to_dict("records"))
        skipped = {name: self.comparison(name).sheet.skipped for name in self.spec.benchmarks}
        return provenance(self.run) | {
            "prune": list(self.spec.prune),
            "results": results,
            "skipped_rows": {name: rows for name, rows in skipped.items() if rows},
        }
