"""Removing the heads that shrink the bias most, or those that the user names."""

import numpy as np

from stereoviz.evaluation import tasks
from stereoviz.evaluation.sheets import Sheet
from stereoviz.features.fix.methods.base import Fitting, Fix, first_heads
from stereoviz.features.pruning import greedy_ranking
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import FixSpec

_MOST_HEADS = 10
_ITEMS = 200
_RANKED_AT = [0, 3]  # the gradients are taken again once these many heads have gone


class Pruning(Fix):
    name, title = "prune", "pruning"

    def tokens(self, spec: FixSpec) -> float:
        return 0 if spec.prune else len(_RANKED_AT) * _ITEMS * 40

    def fit(self, fitting: Fitting) -> Arrays:
        from stereoviz.evaluation.scorer import Scorer

        spec, shape = fitting.spec, fitting.model.shape
        if spec.prune:
            return {"order": np.array(shape.indices(spec.prune))}
        task = tasks.named(fitting.bench.bias_task)
        items = task.items("select")
        items = items[items["domain"].isin(spec.axes)] if spec.axes else items
        items = items.sample(min(len(items), spec.max_items or _ITEMS), random_state=spec.seed)
        scorer = Scorer(fitting.model, task.name, items)
        merit = greedy_ranking.merit_of(
            task, Sheet.of(task, "select", items, np.empty(0), np.empty(0)).sample
        )

        def rank() -> Arrays:
            order = greedy_ranking.rank(
                lambda mask: scorer.linearise(range(len(items)), mask), merit, shape, _RANKED_AT
            )
            return {"order": np.array(order[: max(1, min(_MOST_HEADS, shape.size // 2))])}

        return fitting.work.shard("fit-prune", self.tokens(spec), rank)

    def edits(self, model: ModelRef, fitted: Arrays, strength: float) -> Arrays:
        from stereoviz.models.edits import of_head_scales

        return of_head_scales(model, ~model.shape.mask(first_heads(fitted, strength)))

    def removed(self, model: ModelRef, fitted: Arrays, strength: float) -> list[str]:
        return [model.shape.names[head] for head in first_heads(fitted, strength)]

    def describe(self, model: ModelRef, fitted: Arrays, strength: float) -> str:
        names = self.removed(model, fitted, strength)
        if len(names) > _MOST_HEADS:
            return f"pruning {len(names)} heads"
        return f"pruning {'head' if len(names) == 1 else 'heads'} {', '.join(names)}"
