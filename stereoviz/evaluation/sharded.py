"""Scoring as part of a run: in shards, and never again what a finished run already holds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from stereoviz.evaluation import tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.screening import screened
from stereoviz.evaluation.sheets import Sheet, stored_scores
from stereoviz.models.gated import GatedModel
from stereoviz.runs.executors import Task
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest, digest
from stereoviz.runs.specs import BenchmarkSpec, Split
from stereoviz.runs.workspace import Workspace

_BACKWARD_COST = 2.1


class ShardedScorer:
    def __init__(
        self,
        manifest: Manifest,
        model: GatedModel,
        work: Workspace,
        benchmark: str,
        split: Split,
        domain: str | None = None,
        cap: int | None = None,
    ) -> None:
        spec = manifest.spec
        assert isinstance(spec, BenchmarkSpec)
        self._task, self._split = tasks.named(benchmark), split
        chosen = self._task.items(split, domain, cap or spec.max_items)
        self.items, self._left_out = screened(model, self._task, chosen)
        self._scorer_of = partial(
            Scorer, benchmark=benchmark, corrected=spec.corrected, precision=spec.precision
        )
        scorer = self._scorer_of(model, items=self.items)
        self._work = work
        self._name = f"{benchmark}/{split}"
        self._title = f"{self._task.title} ({split})"
        self._known = stored_scores(manifest, benchmark, self.items.index.to_numpy())
        numbers = range(len(self.items))
        self._costs = np.array([scorer.cost(item) for item in numbers])
        self._gradient_costs = _BACKWARD_COST * np.array(
            [scorer.cost(item, shared=False) for item in numbers]
        )

    @property
    def pass_cost(self) -> float:
        return float(self._costs.sum())

    @property
    def gradient_cost(self) -> float:
        return float(self._gradient_costs.sum())

    def cost_of(self, masks: list[np.ndarray]) -> float:
        return self.pass_cost * sum(mask.tobytes() not in self._known for mask in masks)

    def scores(self, mask: np.ndarray) -> np.ndarray:
        if mask.tobytes() not in self._known:
            self._work.begin(f"Scoring {self._title} with {mask.sum()} of its heads pruned")
            self._gather("scores", mask, self._costs)
        return self._known[mask.tobytes()]

    def linearise(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._work.begin(f"Ranking on {self._title} with {mask.sum()} of its heads pruned")
        gathered = self._gather("gradients", mask, self._gradient_costs)
        return gathered["scores"], gathered["gradients"]

    def sheet(self, masks: list[np.ndarray]) -> Arrays:
        scores = np.array([self.scores(mask) for mask in masks])
        sheet = Sheet.of(self._task, self._split, self.items, np.array(masks), scores)
        return replace(sheet, left_out=self._left_out).arrays()

    def _gather(self, wanted: str, mask: np.ndarray, costs: np.ndarray) -> Arrays:
        name = f"{wanted}-{digest([self._name, mask.tolist()])[:16]}"

        def task_for(part: np.ndarray) -> Task:
            scorer_of = partial(self._scorer_of, items=self.items.iloc[part])
            return partial(_compute, scorer_of, wanted, mask)

        gathered = self._work.spread(name, costs, task_for)
        self._known[mask.tobytes()] = gathered["scores"]
        return gathered


def _compute(
    scorer_of: Callable[[GatedModel], Scorer], wanted: str, mask: np.ndarray, model: GatedModel
) -> Arrays:
    scorer = scorer_of(model)
    items = range(len(scorer.items))
    if wanted == "scores":
        return {"scores": scorer.scores(items, mask)}
    scores, gradients = scorer.linearise(items, mask)
    return {"scores": scores, "gradients": gradients}
