"""Computing the `prune` run."""

import numpy as np
import pandas as pd

from stereoviz.evaluation import controls, tasks
from stereoviz.evaluation.sharded import ShardedScorer
from stereoviz.evaluation.sheets import Sheet, same_scorer
from stereoviz.features.pruning import greedy_ranking, guarded_ranking, spacing
from stereoviz.features.pruning.result import PruneResult, ranking_values
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.models.timing import TOKENS_A_STEP
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import PruneSpec, Split
from stereoviz.runs.workspace import Workspace


def run_prune(spec: PruneSpec, manifest: Manifest, model: GatedModel, work: Workspace) -> Arrays:
    shape, task = manifest.ranked_shape, tasks.named(spec.benchmark)
    beside = [n for n in spacing.companions(spec) if not tasks.named(n).refusal(inspect(model))]

    def half(split: Split) -> list[ShardedScorer]:
        return [
            ShardedScorer(
                manifest, model, work, name, split, cap=spacing.most_items(spec, name, split)
            )
            for name in (task.name, *beside)
            # Only a guarded curve chooses by the controls.
            if (name, split) != (controls.NAME, "select") or spec.ranking == spacing.GUARDED
        ]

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
        full, empty = shape.mask([]), shape.mask(range(shape.size))
        # The slider follows the first order, so only that one needs its price.
        guard = 1 + spacing.follows_a_bias(spec)
        return {"orders": np.array(orders)} | sheets(
            (report[:guard], [full, *inner, empty]),
            (report[guard:], [full, *inner[:: len(orders)], empty]),
        )

    select = half("select")
    select_points = spacing.select_points(spec, shape.size)
    curve_points = spacing.curve_points(shape.size, spec)
    if spec.ranking not in (*spacing.GREEDY, spacing.GUARDED):
        order = ranking_values(store.get(spec.ranking)).ranking
    elif ranked := _ranked_before(manifest, select[0].items.index):
        order = np.array(ranked.order)
    elif spec.ranking == spacing.GUARDED:
        steps_taken, a_point = spacing.guarded_steps(spec), sum(own.pass_cost for own in report)
        work.expect(steps_taken * TOKENS_A_STEP + len(curve_points) * a_point)
        order = guarded_ranking.rank(model, select[0].items.index, steps_taken, work)
    else:
        own, steps = select[0], select_points[:-1] or [0]
        # Each step also scores the select half at its own k.
        ranking_cost = len(steps) * own.gradient_cost + own.pass_cost
        work.expect(ranking_cost + len(curve_points) * report[0].pass_cost)
        sample = Sheet.of(task, "select", own.items, np.empty(0), np.empty(0)).sample
        merit = greedy_ranking.merit_of(task, sample)
        order = np.array(greedy_ranking.rank(own.linearise, merit, shape, steps))
    return {"orders": order[None]} | sheets(
        (select, [shape.mask(order[:k]) for k in select_points]),
        (report, [shape.mask(order[:k]) for k in curve_points]),
    )


def _ranked_before(manifest: Manifest, select: pd.Index) -> PruneResult | None:
    """A run that made the same order and measured less along it, such as one with no price."""
    request = manifest.spec.model_dump(exclude={"max_lms_drop"})
    for run in store.finished("prune"):
        if run.manifest.spec.model_dump(exclude={"max_lms_drop"}) == request:
            curve = PruneResult.read(run)
            has_items = curve.select and np.array_equal(curve.select.rows, select)
            if has_items and same_scorer(run.manifest, manifest, curve.task.name):
                return curve
    return None
