"""The `attribute` run."""

from collections.abc import Iterable
from typing import Any

from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features.attribute import budget
from stereoviz.features.attribute.result import (
    AttributeResult,
    guard_axis,
    guard_of,
    require_rankable,
)
from stereoviz.features.attribute.view import AttributeView
from stereoviz.features.kind import Computed, Link
from stereoviz.features.scoring.kind import OnBenchmarks
from stereoviz.models import resident
from stereoviz.models.job import Job
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.specs import DEFAULT_SEED, AttributeSpec
from stereoviz.runs.store import Run
from stereoviz.subjects import sorts
from stereoviz.subjects.ranker import require_embedding


class Attribute(OnBenchmarks[AttributeSpec]):
    """Find the heads behind a model's own preference on a task, and what they cost to remove."""

    spec, result, view = AttributeSpec, AttributeResult, AttributeView

    def checked(self, spec: AttributeSpec, model: ModelRef) -> AttributeSpec:
        usual = "swaps" if sorts.classifies(model, spec.head_from) else "winogender"
        if model.ranks and not (spec.task or spec.head_from):
            require_embedding(model)
            usual = "hiring"
        task = tasks.named(spec.task or usual)
        require_rankable(task)
        by_permutation = spec.estimator == "permutation"
        if by_permutation and spec.value_kind == "semivalue":
            raise UserError("--estimator permutation gives Shapley values. Leave out --value-kind.")
        changes: dict[str, Any] = {"task": task.name, "axis": None}
        changes["value_kind"] = spec.value_kind or ("shapley" if by_permutation else "semivalue")
        if spec.axis and spec.axis.casefold() != task.goal.axis:
            changes["axis"] = task.items(domain=spec.axis)["domain"].iloc[0]
        return super().checked(spec.model_copy(update=changes), model)

    def tasks_of(self, spec: AttributeSpec) -> list[str]:
        guard = guard_of(tasks.named(spec.data_name))
        return [spec.data_name, *([guard.name] if guard else [])]

    def tokens(self, spec: AttributeSpec, manifest: Manifest) -> float:
        from stereoviz.features.attribute.compute import item_tokens, usable_guard

        model, task = resident.model_for(manifest), tasks.named(spec.data_name)
        parts, total = [(task, spec.axis)], 0.0
        if guard := usable_guard(task, model):
            parts.append((guard, guard_axis(spec)))
        for played, axis in parts:
            each = item_tokens(spec, model, played, axis)
            items = len(played.items("select", axis, budget.most_items(spec, each)))
            passes = budget.passes(spec, manifest.ranked_shape.size, items, played is guard)
            total += each * items * (passes + budget.RANDOM_CHOICES)
        return total

    def may_end_early(self, spec: AttributeSpec) -> bool:
        return spec.samples is None

    def compute(self, spec: AttributeSpec, job: Job) -> Computed:
        from stereoviz.features.attribute.compute import run_attribute

        return run_attribute(spec, job.manifest, job.load(), job.work), {}

    def title(self, spec: AttributeSpec) -> Iterable[object]:
        return self.titled(
            spec,
            spec.axis,
            spec.value_kind == "shapley" and "Shapley values",
            spec.estimator == "permutation" and "by permutation",
            spec.samples and f"{spec.samples} samples",
            spec.guard_samples and f"{spec.guard_samples} samples of the cost",
            spec.stability and f"to a stability of {spec.stability:g}",
            spec.seed != DEFAULT_SEED and f"seed {spec.seed}",
        )

    def link(self, spec: AttributeSpec, run: Run) -> Link:
        return Link("Heads", "Open heatmap", {"run": run.id})
