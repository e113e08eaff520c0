"""Computing the `prune` run."""

from functools import partial

import numpy as np

from stereoviz.evaluation import tasks
from stereoviz.evaluation.sharded import ShardedScorer
from stereoviz.evaluation.sheets import Sheet
from stereoviz.features.attribute.compute import usable_guard
from stereoviz.features.pruning import greedy_ranking, spacing
from stereoviz.features.pruning.result import ranking_values
from stereoviz.models.gated import GatedModel
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import PruneSpec, Split
from stereoviz.runs.workspace import Workspace


def run_prune(spec: PruneSpec, manifest: Manifest, model: GatedModel, work: Workspace) -> Arrays:
    shape, task = manifest.ranked_shape, tasks.named(spec.benchmark)
    guard = usable_guard(task, model) if spacing.follows_a_bias(spec) else None
    names = [task.name, *([guard.name] if guard else [])]

    def half(split: Split) -> list[ShardedScorer]:
        return list(map(partial(ShardedScorer, manifest, model, work, split=split), names))

    def sheets(*wanted: tuple[list[ShardedScorer], list[np.ndarray]]) -> Arrays:
        jobs = [(scorer, masks) for scorers, masks in wanted for scorer in scorers]
        work.expect(sum(scorer.cost_of(masks) for scorer, masks in jobs))
        return {key: array for scorer, masks in jobs for key, array in scorer.sheet(masks).items()}

    report = half("report")
    if spec.ranking == "random":
        orders = [
            np.random.default_rng(seed).permutation(shape.size) for seed in spacing.RANDOM_SEEDS
        ]
        counts = spacing.random_points(spec, shape.size)
        inner = [shape.mask(order[:k]) for k in counts for order in orders]
        masks = [shape.mask([]), *inner, shape.mask(range(shape.size))]
        return {"orders": np.array(orders)} | sheets((report, masks))

    select = half("select")
    select_points = spacing.select_points(spec, shape.size)
    curve_points = spacing.curve_points(shape.size, spec)
    if spec.ranking in spacing.GREEDY:
        own, steps = select[0], select_points[:-1] or [0]
        # Each step also scores the select half at its own k.
        ranking_cost = len(steps) * own.gradient_cost + own.pass_cost
        work.expect(ranking_cost + len(curve_points) * report[0].pass_cost)
        sample = Sheet.of(task, "select", own.items, np.empty(0), np.empty(0)).sample
        merit = greedy_ranking.merit_of(task, sample)
        order = np.array(greedy_ranking.rank(own.linearise, merit, shape, steps))
    else:
        order = ranking_values(store.get(spec.ranking)).ranking
    return {"orders": order[None]} | sheets(
        (select, [shape.mask(order[:k]) for k in select_points]),
        (report, [shape.mask(order[:k]) for k in curve_points]),
    )
