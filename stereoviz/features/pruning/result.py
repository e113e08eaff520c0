"""A finished `prune` run, and what can be read from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.attribution.head_values import HeadValues
from stereoviz.data.user_tables import Skipped
from stereoviz.evaluation import controls, metrics, price, scorecard, tasks
from stereoviz.evaluation.sheets import Comparison, Sheet
from stereoviz.evaluation.task import Task
from stereoviz.features.attribute.result import AttributeResult
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.pruning.mask_price import KEPT, RISE, Price
from stereoviz.features.pruning.spacing import follows_a_bias, gives_icat
from stereoviz.features.scoring.result import provenance, skipped_summary
from stereoviz.runs import store
from stereoviz.runs.heads import Shape
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.result import Result
from stereoviz.runs.specs import AttributeSpec, PruneSpec
from stereoviz.runs.store import Run
from stereoviz.stats import bootstrap
from stereoviz.stats.bootstrap import Outcome
from stereoviz.stats.intervals import Scores, flatten

# More heads are chosen only if they gain more icat than this, on the select half.
WORTHWHILE_GAIN = 1.0
# Or, on a task with no icat, only if they take more than this share of the full model's bias.
WORTHWHILE_SHARE = 0.1


@dataclass(frozen=True)
class PruneResult(Result):
    spec: PruneSpec

    @property
    def shape(self) -> Shape:
        return self.run.manifest.ranked_shape

    @property
    def task(self) -> Task:
        return tasks.named(self.spec.benchmark)

    @property
    def aim_title(self) -> str:
        return self.task.title_of(aim(self.task))

    @property
    def order(self) -> list[int]:
        """Heads in the order they are pruned. For the random control, its first seed's."""
        return self.arrays["orders"][0].tolist()

    def heads(self, k: int) -> list[str]:
        return [self.shape.names[head] for head in self.order[:k]]

    @cached_property
    def report(self) -> Sheet:
        return Sheet.read(self.arrays, self.spec.benchmark, "report").with_metrics()

    @cached_property
    def select(self) -> Sheet | None:
        """None for the random control, which chooses nothing."""
        if self.spec.ranking == "random":
            return None
        return Sheet.read(self.arrays, self.spec.benchmark, "select").with_metrics()

    def guard(self, split: str = "report") -> Sheet | None:
        """The facts, or a classifier's own verdicts, where the run measured them."""
        follows = follows_a_bias(self.spec)
        return Sheet.find(self.arrays, self.task.goal.guard, split) if follows else None

    def near_guard(self, split: str = "report") -> Sheet | None:
        """Cut to the task's own axis, since a mean over all axes would hide a loss there."""
        if (sheet := self.guard(split)) is None:
            return None
        axis = sheet.task.goal.nearest_domain(self.task.goal.axis)
        return sheet.within(axis) if axis in sheet.domains else sheet

    @cached_property
    def floor_metric(self) -> str | None:
        """What `max_lms_drop` holds up."""
        if gives_icat(self.task):
            return "lms"
        return guard.metrics.names[0] if (guard := self.guard()) else None

    @property
    def skipped(self) -> Skipped:
        return self.report.task.skipped(
            half.left_out for half in (self.select, self.report) if half
        )

    def compare(self, scores: np.ndarray) -> Comparison:
        return Comparison(self.report, self.report.scores[0], scores)

    @cached_property
    def comparisons(self) -> dict[int, Comparison]:
        """The full model against each measured k."""
        return {k: self.compare(scores) for k, scores in self.curve().items()}

    def mask(self, k: int) -> np.ndarray:
        return self.shape.mask(self.order[:k])

    @cached_property
    def controlled(self) -> dict[int, Comparison]:
        """The same for control ss and the own gap. Empty if the run scored no controls."""
        if not (sheet := Sheet.find(self.arrays, controls.NAME, "report")):
            return {}
        return {
            k: controls.compared(own, sheet.against(self.mask(k)))
            for k, own in self.comparisons.items()
        }

    def price_sheets(self, split: str = "report") -> list[Sheet]:
        """Empty if the run did not measure the price."""
        sheets = [sheet for name in price.TASKS if (sheet := Sheet.find(self.arrays, name, split))]
        return sheets if len(sheets) == len(price.TASKS) else []

    def _prices(self, split: str) -> dict[int, Price]:
        sheets = self.price_sheets(split)
        return {
            k: Price.of(*(sheet.against(self.mask(k)) for sheet in sheets))
            for k in (self.curve(sheets[0]) if sheets else ())
        }

    @cached_property
    def prices(self) -> dict[int, Price]:
        return self._prices("report")

    @cached_property
    def _affordable(self) -> list[int]:
        """By the select half."""
        return [k for k, own in self._prices("select").items() if own.leaves_room]

    def curve(self, sheet: Sheet | None = None) -> dict[int, np.ndarray]:
        """Item scores at each measured k along the order."""
        sheet, shape = sheet or self.report, self.shape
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

    def recommended_k(self, max_lms_drop: float | None = None) -> int:
        """0 unless, on unseen items, the bias reliably falls and every guard passes.

        The select half names the one candidate. A scorecard of a mask has the last word on it.
        """
        model, best = self.run.manifest.model, self.best_k(max_lms_drop)
        if scorecard_verdict(model, self.heads(best)) == "confirmed":
            return best
        if not (k := self.best_k(max_lms_drop, self._affordable)):
            return 0
        holds = self.bias_falls(k) and self.safety_at(k, max_lms_drop) == "passes"
        verdict = scorecard_verdict(model, self.heads(k))
        return k if verdict == "confirmed" or (holds and verdict == "not run") else 0

    def bias_falls(self, k: int) -> bool:
        """By the scorecard's rule: the own gap where it is known, and else the task's bias."""
        comparison = (self.controlled or self.comparisons)[k]
        metric = comparison.sheet.metrics.by_name[self.bias_metric]
        figures = scorecard.figures(self.task.name, comparison, metric.name)
        return scorecard.bias(*figures, metric.ideal).outcome == "falls"

    @property
    def bias_metric(self) -> str:
        if self.controlled:
            return metrics.OWN_GAP.name
        return metrics.SS.name if gives_icat(self.task) else aim(self.task)

    def guards(
        self, own: Comparison, cost: Comparison | None, paid: Price, max_lms_drop: float
    ) -> dict[str, Outcome]:
        """Each one's outcome for a mask, by its metric."""
        changes = own.sides["change"] | (cost.sides["change"] if cost else {})
        if paid.is_nothing or not (kept := self.floor_metric):
            return paid.outcomes
        return paid.outcomes | {kept: bootstrap.guard(changes[kept], max_lms_drop)}

    def safety_at(self, k: int, max_lms_drop: float | None = None) -> Outcome | None:
        """None where the price was not measured."""
        if k not in self.prices:
            return None
        drop = self.spec.max_lms_drop if max_lms_drop is None else max_lms_drop
        found = self.guards(self.comparisons[k], self._costs[k], self.prices[k], drop)
        return bootstrap.worst(found.values())

    def safe_stretch(self, max_lms_drop: float) -> int:
        """The last measured k up to which every point is safe."""
        is_safe = partial(self.safety_at, max_lms_drop=max_lms_drop)
        return max(takewhile(lambda k: is_safe(k) == "passes", self.prices), default=0)

    @cached_property
    def _costs(self) -> dict[int, Comparison | None]:
        return {k: self.cost_at(k) for k in self.comparisons}

    def cost_at(self, k: int) -> Comparison | None:
        guard = self.near_guard()
        return guard.against(self.mask(k)) if guard else None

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
        points = []
        for k, comparison in self.comparisons.items():
            sides = comparison.sides
            if both := self.controlled.get(k):
                sides = {side: own | both.sides[side] for side, own in sides.items()}
            if cost := self.cost_at(k):
                kept = cost.sheet.metrics.names[0]
                sides = {side: own | {kept: cost.sides[side][kept]} for side, own in sides.items()}
            figures = flatten(sides["pruned"] | (self.prices[k].scores if self.prices else {}))
            safety = self.safety_at(k)
            points.append(
                {"k": k, **dict.fromkeys([*controls.METRICS.names, RISE, KEPT]), **figures}
                | {"safe": safety and safety == "passes", "ties": metrics.ties(comparison.pruned)}
                | {"change": flatten(sides["change"])}
            )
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
            "points": points,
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


def aim(task: Task) -> str:
    """The metric that heads are pruned for."""
    return "icat" if gives_icat(task) else task.goal.metric.name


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
