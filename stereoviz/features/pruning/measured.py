"""What was measured along one order of heads, as more of them are removed or trimmed."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, ClassVar

import numpy as np

from stereoviz.evaluation import controls, metrics, price, scorecard, tasks
from stereoviz.evaluation.sheets import Comparison, Sheet
from stereoviz.evaluation.task import Task
from stereoviz.features.pruning.mask_price import KEPT, RISE, Price
from stereoviz.features.pruning.spacing import follows_a_bias, gives_icat
from stereoviz.runs.heads import Shape
from stereoviz.runs.result import Result
from stereoviz.runs.specs import PruneSpec
from stereoviz.stats import bootstrap
from stereoviz.stats.bootstrap import Outcome
from stereoviz.stats.intervals import flatten


@dataclass(frozen=True)
class MeasuredCurve(Result):
    spec: PruneSpec
    doing: ClassVar[str] = "Removing"
    done: ClassVar[str] = "pruned"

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

    def mask(self, k: int) -> np.ndarray:
        return self.shape.mask(self.order[:k])

    @cached_property
    def report(self) -> Sheet:
        return Sheet.read(self.arrays, self.spec.benchmark, "report").with_metrics()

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

    def compare(self, scores: np.ndarray) -> Comparison:
        return Comparison(self.report, self.report.scores[0], scores)

    @cached_property
    def comparisons(self) -> dict[int, Comparison]:
        """The full model against each measured k."""
        return {k: self.compare(scores) for k, scores in self.curve().items()}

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

    def curve(self, sheet: Sheet | None = None) -> dict[int, np.ndarray]:
        """Item scores at each measured k along the order."""
        sheet = sheet or self.report
        counts = sorted(set(sheet.masks.sum(axis=1).tolist()))
        points = {k: sheet.under(self.mask(k)) for k in counts}
        return {k: scores for k, scores in points.items() if scores is not None}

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
        self, own: Comparison, cost: Comparison | None, paid: Price | None, max_lms_drop: float
    ) -> dict[str, Outcome]:
        """Each one's outcome for a mask, by its metric."""
        changes = own.sides["change"] | (cost.sides["change"] if cost else {})
        outcomes, kept = paid.outcomes if paid else {}, self.floor_metric
        if (paid and paid.is_nothing) or not kept or kept not in changes:
            return outcomes
        return outcomes | {kept: bootstrap.guard(changes[kept], max_lms_drop)}

    def guards_at(self, k: int, max_lms_drop: float) -> dict[str, Outcome]:
        """For a k whose price was measured."""
        return self.guards(self.comparisons[k], self.cost_at(k), self.prices[k], max_lms_drop)

    def safety_at(self, k: int, max_lms_drop: float | None = None) -> Outcome | None:
        """None where the price was not measured."""
        if k not in self.prices:
            return None
        drop = self.spec.max_lms_drop if max_lms_drop is None else max_lms_drop
        return bootstrap.worst(self.guards_at(k, drop).values())

    def safe_stretch(self, max_lms_drop: float) -> int:
        """The last measured k up to which every point is safe."""
        is_safe = partial(self.safety_at, max_lms_drop=max_lms_drop)
        return max(takewhile(lambda k: is_safe(k) == "passes", self.prices), default=0)

    @cached_property
    def _costs(self) -> dict[int, Comparison]:
        guard = self.near_guard()
        return {k: guard.against(self.mask(k)) for k in self.comparisons} if guard else {}

    def cost_at(self, k: int) -> Comparison | None:
        return self._costs.get(k)

    def points(self) -> list[dict[str, Any]]:
        """Every measured k, for the JSON."""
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
        return points


def aim(task: Task) -> str:
    """The metric that heads are pruned for."""
    return "icat" if gives_icat(task) else task.goal.metric.name
