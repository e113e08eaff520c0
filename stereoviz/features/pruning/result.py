"""A finished `prune` run: its curve, and the number of heads that is chosen on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from stereoviz.attribution.head_values import HeadValues
from stereoviz.data.user_tables import Skipped
from stereoviz.evaluation import controls, metrics
from stereoviz.evaluation.sheets import Sheet
from stereoviz.features.attribute.result import AttributeResult
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.pruning.mask_price import Price
from stereoviz.features.pruning.measured import MeasuredCurve, aim
from stereoviz.features.pruning.spacing import gives_icat
from stereoviz.features.scoring.result import provenance, skipped_summary
from stereoviz.runs import store
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import AttributeSpec, PruneSpec
from stereoviz.runs.store import Run
from stereoviz.stats.intervals import Scores, flatten

# More heads are chosen only if they gain more icat than this, on the select half.
WORTHWHILE_GAIN = 1.0
# Or, on a task with no icat, only if they take more than this share of the full model's bias.
WORTHWHILE_SHARE = 0.1


@dataclass(frozen=True)
class PruneResult(MeasuredCurve):
    @cached_property
    def select(self) -> Sheet | None:
        """None for the random control, which chooses nothing."""
        if self.spec.ranking == "random":
            return None
        return Sheet.read(self.arrays, self.spec.benchmark, "select").with_metrics()

    @property
    def skipped(self) -> Skipped:
        return self.report.task.skipped(
            half.left_out for half in (self.select, self.report) if half
        )

    @cached_property
    def select_prices(self) -> dict[int, Price]:
        return self._prices("select")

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
        points = {k: self.select.sample.measure(s) for k, s in self.curve(self.select).items()}
        if guard := self.near_guard("select"):
            kept = guard.metrics.names[0]
            for k, scores in self.curve(guard).items():
                points[k][kept] = guard.sample.measure(scores)[kept]
        return points

    def best_k(self, max_lms_drop: float | None = None, among: list[int] | None = None) -> int:
        """The fewest heads that come near the select half's best figure, above the floor.

        It takes no notice of the price, and so may be a broken model.
        """
        points, task = self.select_points, self.task
        points = {k: own for k, own in points.items() if among is None or k in (0, *among)}
        if not points:
            return 0
        drop = self.spec.max_lms_drop if max_lms_drop is None else max_lms_drop
        if kept := self.floor_metric:
            floor = points[0][kept].value - drop
            points = {k: point for k, point in points.items() if point[kept].value >= floor}
        if gives_icat(task):
            merits, slack = {k: p["icat"].value for k, p in points.items()}, WORTHWHILE_GAIN
        else:
            merits = {k: -abs(point[task.goal.metric.name].value) for k, point in points.items()}
            slack = -WORTHWHILE_SHARE * merits[0]
        return min(k for k, merit in merits.items() if merit >= max(merits.values()) - slack)

    @cached_property
    def select_controlled(self) -> dict[int, Scores]:
        """Control ss and the own gap. Empty unless the ranking is guarded."""
        others = Sheet.find(self.arrays, controls.NAME, "select")
        if others is None or self.select is None:
            return {}
        both = controls.joined(self.select, others)
        return {k: both.sample.measure(scores) for k, scores in self.curve(both).items()}

    def candidate(self, max_lms_drop: float | None) -> int:
        """The best k that the select half shows to be cheap: by the own gap, where it has that."""
        cheap = [k for k, paid in self.select_prices.items() if paid.leaves_room]
        if not (points := self.select_controlled):
            return self.best_k(max_lms_drop, cheap)
        return min((0, *cheap), key=lambda k: abs(points[k][metrics.OWN_GAP.name].value))

    def recommended_k(self, max_lms_drop: float | None = None) -> int:
        """0 unless, on unseen items, the bias reliably falls and every guard passes.

        The select half names the one candidate. A mask's scorecard can reject it, or settle what
        the curve leaves open. It cannot overrule a guard that fails on the curve.
        """
        for k in (self.best_k(max_lms_drop), candidate := self.candidate(max_lms_drop)):
            verdict = scorecard_verdict(self.run.manifest.model, self.heads(k))
            if verdict is None:
                continue
            safety = self.safety_at(k, max_lms_drop)
            if verdict == "confirmed" and safety != "fails":
                return k
            if (verdict, safety, k) == ("not run", "passes", candidate) and self.bias_falls(k):
                return k
        return 0

    def doubts(self, max_lms_drop: float) -> list[str]:
        """What the report half holds against the mask that the select half chose."""
        k, name = self.best_k(max_lms_drop), aim(self.task)
        sides = self.comparisons[k].sides
        changes = sides["change"] | (cost.sides["change"] if (cost := self.cost_at(k)) else {})
        if gives_icat(self.task):
            found = ["icat does not reliably rise"] if changes[name].low <= 0 else []
        else:
            nearer = abs(sides["pruned"][name].value) < abs(sides["full"][name].value)
            found = [f"the {self.aim_title} does not reliably shrink"]
            found = [] if nearer and changes[name].excludes_zero else found
        if (kept := self.floor_metric) and (loss := -changes[kept].value) > max_lms_drop:
            found.append(
                f"{kept} falls by {loss:.1f} points, more than the {max_lms_drop:g} allowed"
            )
        return found

    @property
    def confirmed(self) -> bool | None:
        """Whether the report half bears out the gain at `best_k`. None if that is 0."""
        return not self.doubts(self.spec.max_lms_drop) if self.best_k() else None

    def summary(self) -> dict[str, Any]:
        return provenance(self.run) | {
            "benchmark": self.spec.benchmark,
            "ranking": self.spec.ranking,
            "n": len(self.report.rows),
            **skipped_summary(self.skipped),
            "order": self.heads(len(self.order)),
            "recommended_k": self.recommended_k(),
            "best_k": self.best_k(),
            "confirmed": self.confirmed,
            "scorecard": scorecard_verdict(self.run.manifest.model, self.heads(self.best_k())),
            "max_lms_drop": self.spec.max_lms_drop,
            "points": self.points(),
            "select_points": [{"k": k, **flatten(p)} for k, p in self.select_points.items()],
            "band": self.band().to_dict("records") if self.select is None else None,
        }


def scorecard_of(model: ModelRef, heads: Sequence[str]) -> Run | None:
    """The newest fix run that put exactly this mask to the scorecard."""
    wanted = model.revision, set(model.shape.canonical(heads))
    found = (
        run
        for run in store.finished("fix")
        if (run.manifest.model.revision, set(run.manifest.details["heads"])) == wanted
    )
    return next(found, None)


def scorecard_verdict(model: ModelRef, heads: Sequence[str]) -> str | None:
    """confirmed, not confirmed or not run. None for no mask."""
    if not heads:
        return None
    if (run := scorecard_of(model, heads)) is None:
        return "not run"
    return "confirmed" if run.manifest.details["verdict"] == "recommended" else "not confirmed"


def ranking_values(run: Run) -> HeadValues:
    """Of a probe or an attribute run."""
    if isinstance(run.manifest.spec, AttributeSpec):
        return AttributeResult.read(run).own.values
    return ProbeResult.read(run).values()


def order_of(run: Run) -> list[int]:
    """The order in which a run removes heads."""
    if isinstance(run.manifest.spec, PruneSpec):
        return PruneResult.read(run).order
    return ranking_values(run).ranking.tolist()
