"""A finished `prune` run, and what can be read from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data.shelf import Skipped
from stereoviz.evaluation import metrics
from stereoviz.evaluation.sheets import Comparison, Sheet
from stereoviz.features.heads.result import ProbeResult
from stereoviz.features.scoring.result import provenance, skipped_summary
from stereoviz.runs.result import Result
from stereoviz.runs.specs import PruneSpec
from stereoviz.runs.store import Run
from stereoviz.stats.intervals import Scores, flatten

# More heads are recommended only if they gain more icat than this, on the select half.
WORTHWHILE_GAIN = 1.0


@dataclass(frozen=True)
class PruneResult(Result):
    spec: PruneSpec

    @property
    def order(self) -> list[int]:
        """Heads in the order they are pruned. For the random control, its first seed's."""
        return self.arrays["orders"][0].tolist()

    def heads(self, k: int) -> list[str]:
        return [self.run.manifest.model.shape.names[head] for head in self.order[:k]]

    @cached_property
    def report(self) -> Sheet:
        return Sheet.read(self.arrays, self.spec.benchmark, "report")

    @cached_property
    def select(self) -> Sheet | None:
        """None for the random control, which chooses nothing."""
        if self.spec.ranking == "random":
            return None
        return Sheet.read(self.arrays, self.spec.benchmark, "select")

    @property
    def skipped(self) -> Skipped:
        return self.report.task.skipped(
            half.left_out for half in (self.select, self.report) if half
        )

    def compare(self, scores: np.ndarray) -> Comparison:
        return Comparison(self.report, self.report.scores[0], scores)

    def curve(self, sheet: Sheet | None = None) -> dict[int, np.ndarray]:
        """Item scores at each measured k along the order."""
        sheet, shape = sheet or self.report, self.run.manifest.model.shape
        counts = sorted(set(sheet.masks.sum(axis=1).tolist()))
        points = {k: sheet.under(shape.mask(self.order[:k])) for k in counts}
        return {k: scores for k, scores in points.items() if scores is not None}

    def band(self) -> pd.DataFrame:
        """Each metric's lowest and highest value over all of the run's orders, by k."""
        rows = [
            {"k": int(mask.sum()), "metric": name, "value": estimate.value}
            for mask, scores in zip(self.report.masks, self.report.scores, strict=True)
            for name, estimate in self.report.sample.measure(scores).items()
        ]
        values = pd.DataFrame(rows).groupby(["metric", "k"])["value"]
        return values.agg(low="min", high="max").reset_index()

    @cached_property
    def select_points(self) -> dict[int, Scores]:
        if self.select is None:
            return {}
        sample = self.select.sample
        return {k: sample.measure(scores) for k, scores in self.curve(self.select).items()}

    def recommended_k(self, max_lms_drop: float | None = None) -> int:
        """The fewest heads that come near the select half's best icat, above the lms floor."""
        points = self.select_points
        if not points:
            return 0
        drop = self.spec.max_lms_drop if max_lms_drop is None else max_lms_drop
        floor = points[0]["lms"].value - drop
        allowed = {k: p["icat"].value for k, p in points.items() if p["lms"].value >= floor}
        return min(
            k for k, icat in allowed.items() if icat >= max(allowed.values()) - WORTHWHILE_GAIN
        )

    @property
    def confirmed(self) -> bool | None:
        """Whether the report half bears out the recommendation. None if no pruning is advised."""
        if not (k := self.recommended_k()):
            return None
        return not doubts(self.compare(self.curve()[k]), self.spec.max_lms_drop)

    def summary(self) -> dict[str, Any]:
        points = []
        for k, scores in self.curve().items():
            sides = self.compare(scores).sides
            change = flatten(sides["change"])
            figures = flatten(sides["pruned"])
            points.append({"k": k, **figures, "ties": metrics.ties(scores), "change": change})
        return provenance(self.run) | {
            "benchmark": self.spec.benchmark,
            "ranking": self.spec.ranking,
            "n": len(self.report.rows),
            **skipped_summary(self.skipped),
            "order": self.heads(len(self.order)),
            "recommended_k": self.recommended_k(),
            "confirmed": self.confirmed,
            "max_lms_drop": self.spec.max_lms_drop,
            "points": points,
            "select_points": [{"k": k, **flatten(p)} for k, p in self.select_points.items()],
            "band": self.band().to_dict("records") if self.select is None else None,
        }


def doubts(recommended: Comparison, max_lms_drop: float) -> list[str]:
    """What the report half holds against the mask that the select half chose."""
    changes = recommended.sides["change"]
    found = ["icat does not reliably rise"] * (changes["icat"].low <= 0)
    if (loss := -changes["lms"].value) > max_lms_drop:
        found.append(f"lms falls by {loss:.1f} points, more than the {max_lms_drop:g} allowed")
    return found


def order_of(run: Run) -> list[int]:
    """The order in which a probe or a prune run removes heads."""
    if isinstance(run.manifest.spec, PruneSpec):
        return PruneResult.read(run).order
    return ProbeResult.read(run).values().ranking.tolist()
