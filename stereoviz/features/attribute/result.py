"""A finished `attribute` run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.attribution.head_values import HeadValues
from stereoviz.errors import CHECK_BY_TRANSFER, UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.metrics import Metrics, Sample, metric_title
from stereoviz.evaluation.sheets import Comparison, Sheet
from stereoviz.evaluation.task import Task
from stereoviz.features.attribute import budget
from stereoviz.features.scoring.result import provenance, skipped_summary
from stereoviz.runs.files import Arrays, within
from stereoviz.runs.heads import Shape
from stereoviz.runs.result import Result
from stereoviz.runs.specs import AttributeSpec
from stereoviz.stats.intervals import Estimate, flatten, mean_estimate

# A head is safe to remove if its part in the facts is below this share of its part in the bias.
SAFE_SHARE = 0.25


def require_rankable(task: Task) -> None:
    if task.metrics.ratios:
        raise UserError(f"Heads cannot be chosen on {task.title}.", CHECK_BY_TRANSFER)


def guard_of(task: Task) -> Task | None:
    return tasks.named(task.goal.guard) if task.role == "bias" else None


def guard_axis(spec: AttributeSpec) -> str | None:
    """The facts that are nearest to the bias. Those of other axes would dilute a head's part."""
    task = tasks.named(spec.data_name)
    guard = guard_of(task)
    return guard.goal.nearest_domain(spec.axis or task.goal.axis) if guard else None


@dataclass(frozen=True)
class Part:
    """One task's game, played on its select half."""

    sheet: Sheet
    sampled: HeadValues
    values: HeadValues  # the same, but that the exact check has corrected the heads in `checked`
    checked: np.ndarray
    is_checked: bool

    @classmethod
    def read(cls, arrays: Arrays, task: Task, shape: Shape) -> "Part":
        sheet, game = Sheet.read(arrays, task.name, "select"), within(f"{task.name}/game", arrays)
        raw = HeadValues.read(game | {"pairs": sheet.clusters}, shape)
        corrected = raw.contributions.copy()
        if "missed" in game:
            corrected[:, game["checked"]] += game["missed"][:, 0]
        sampled, values = (
            replace(raw, contributions=sheet.sample.influences(task.goal.metric, contributions))
            for contributions in (raw.contributions, corrected)
        )
        return cls(sheet, sampled, values, game["checked"], "missed" in game)

    @cached_property
    def full(self) -> Estimate:
        """The game's value with every head on."""
        task, sheet = self.sheet.task, self.sheet
        payoff = task.goal.payoff_of(sheet.scores[0].astype(float))[:, None]
        found = mean_estimate(
            sheet.sample.influences(task.goal.metric, payoff)[:, 0], sheet.clusters
        )
        return found if task.goal.metric.is_slope else Estimate(*np.clip(found, 0, 1).tolist())

    @property
    def neutral(self) -> float:
        """Its value for a model with no preference."""
        task = self.sheet.task
        payoff = task.goal.payoff_of(np.zeros_like(self.sheet.scores[0], dtype=float))
        return round(float(self.sheet.sample.weights(task.goal.metric) @ payoff), 9)

    def check_table(self) -> pd.DataFrame:
        table = self.values.table().assign(estimated=self.sampled.mean).iloc[self.checked]
        return table.rename(columns={"value": "exact"})[
            ["head", "estimated", "exact", "low", "high"]
        ]


def head_table(own: Part, cost: Part | None) -> pd.DataFrame:
    """A row for each head, with its part in the guard as `cost`."""
    table = own.values.table()
    if cost is None:
        return table
    theirs = cost.values.table()
    table = table.assign(cost=theirs["value"], cost_low=theirs["low"], cost_high=theirs["high"])
    return table.assign(
        safe=(table["low"] > 0) & (table["cost_high"] < SAFE_SHARE * table["value"])
    )


def choices(own: Part, cost: Part | None) -> dict[str, np.ndarray]:
    """The sets of heads whose removal is tested: the top ones, and the top ones that are safe."""
    ranking = own.values.ranking
    found = {"top": ranking[: min(budget.REMOVED_HEADS, max(1, len(ranking) // 3))]}
    if cost:
        safe = ranking[head_table(own, cost)["safe"].to_numpy()[ranking]][: len(found["top"])]
        if len(safe) and set(safe) != set(found["top"]):
            found["safe"] = safe
    return found


@dataclass(frozen=True)
class Removal:
    """What removing some heads does on the report half."""

    heads: list[str]
    bias: Comparison
    cost: Comparison | None

    def figures(self) -> dict[str, Any]:
        tables = {"gap": self.bias.table()}
        if self.cost:
            tables |= {"cost": self.cost.table(), "cost_by_axis": self.cost.table(by_domain=True)}
        return {"heads": self.heads} | {name: t.to_dict("records") for name, t in tables.items()}


@dataclass(frozen=True)
class AttributeResult(Result):
    spec: AttributeSpec

    @property
    def task(self) -> Task:
        return tasks.named(self.spec.data_name)

    @property
    def figure(self) -> str:
        """The name of the task's metric that heads are ranked for."""
        return self.task.goal.metric.name

    @property
    def figure_title(self) -> str:
        return metric_title(self.figure, self.task.name)

    @property
    def shape(self) -> Shape:
        return self.run.manifest.ranked_shape

    @cached_property
    def own(self) -> Part:
        return Part.read(self.arrays, self.task, self.shape)

    @cached_property
    def cost(self) -> Part | None:
        guard = guard_of(self.task)
        if guard is None or f"{guard.name}/game/samples" not in self.arrays:
            return None
        return Part.read(self.arrays, guard, self.shape)

    @cached_property
    def table(self) -> pd.DataFrame:
        return head_table(self.own, self.cost)

    @cached_property
    def report(self) -> Sheet:
        return Sheet.read(self.arrays, self.task.name, "report").with_metrics(self.task.goal.metric)

    @cached_property
    def bias(self) -> Estimate:
        """Of the full model, on both halves: no choice of heads has touched it."""
        halves = self.own.sheet, self.report
        own, other = (half.sample for half in halves)
        covariates = None
        if own.covariates is not None and other.covariates is not None:
            covariates = np.concatenate([own.covariates, other.covariates])
        targets, clusters = (
            np.concatenate([first, second + first.max() + 1])
            for first, second in ((own.targets, other.targets), (own.clusters, other.clusters))
        )
        both = Sample(Metrics(self.task.goal.metric), targets, clusters, covariates)
        return both.measure(np.concatenate([half.scores[0] for half in halves]))[
            self.task.goal.metric.name
        ]

    @cached_property
    def largest_bias(self) -> float:
        """Of any domain in either half, since a mean over domains would hide one."""
        parts = (
            half.within(name) for half in (self.own.sheet, self.report) for name in half.domains
        )
        return max(
            float(
                part.sample.weights(self.task.goal.metric)
                @ self.task.goal.metric.of_items(part.scores[0])
            )
            for part in parts
        )

    @cached_property
    def removals(self) -> dict[str, Removal]:
        guard = Sheet.read(self.arrays, self.task.goal.guard, "report") if self.cost else None
        found = {}
        for name, heads in sorted(within("chosen", self.arrays).items(), reverse=True):
            mask, names = self.shape.mask(heads), [self.shape.names[head] for head in heads]
            found[name] = Removal(
                names, self.report.against(mask), guard.against(mask) if guard else None
            )
        return found

    def near_cost(self, name: str) -> Comparison | None:
        """On the bias's own axis, since a mean over all axes would hide a loss there."""
        whole, axis = self.removals[name].cost, guard_axis(self.spec)
        return whole.within(axis) if whole and axis in whole.sheet.domains else whole

    @cached_property
    def random_biases(self) -> list[float]:
        """The bias without each of the random choices of as many heads as the top ones."""
        weights, bias = self.report.sample.weights(self.task.goal.metric), self.task.goal.metric
        drawn = self.report.scores[-budget.RANDOM_CHOICES :]
        return [float(weights @ bias.of_items(scores)) for scores in drawn]

    def summary(self) -> dict[str, Any]:
        def grid(values: np.ndarray) -> list[list[float]]:
            return values.reshape(-1, self.shape.heads).tolist()

        def played(part: Part) -> dict[str, Any]:
            return {
                "task": part.sheet.task.name,
                "n": len(part.sheet.rows),
                "values": grid(part.values.mean),
                "stderr": grid(part.values.stderr),
                "value_full": part.full.value,
                "value_neutral": part.neutral,
                "stability": part.values.stability,
                "samples": part.values.samples,
            }

        own = self.own
        return provenance(self.run) | {
            **played(own),
            **flatten({"gap": self.bias}),
            "axis": self.spec.axis,
            "rows": self.shape.row_names,
            "value_kind": self.spec.value_kind,
            "ranking": [self.shape.names[head] for head in own.values.ranking],
            "exact": own.check_table().to_dict("records") if own.is_checked else None,
            "cost": self.cost and played(self.cost),
            "removed": {name: removal.figures() for name, removal in self.removals.items()},
            "random_gaps": self.random_biases,
            **skipped_summary(self.task.skipped([own.sheet.left_out, self.report.left_out])),
        }
