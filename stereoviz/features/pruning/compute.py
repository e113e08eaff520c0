"""Computing the `prune` run."""

from functools import partial

import numpy as np

from stereoviz.attribution.head_values import HeadValues
from stereoviz.evaluation.metrics import item_weights
from stereoviz.evaluation.sharded import ShardedScorer
from stereoviz.features.pruning import icat_ranking, spacing
from stereoviz.models.gated import GatedModel
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import PruneSpec
from stereoviz.runs.workspace import Workspace


def run_prune(spec: PruneSpec, manifest: Manifest, model: GatedModel, work: Workspace) -> Arrays:
    shape = model.shape
    half = partial(ShardedScorer, manifest, model, work, spec.benchmark)
    report = half("report")
    if spec.ranking == "random":
        orders = [
            np.random.default_rng(seed).permutation(shape.size) for seed in spacing.RANDOM_SEEDS
        ]
        inner = [
            shape.mask(order[:k]) for k in spacing.random_points(shape.size) for order in orders
        ]
        masks = [shape.mask([]), *inner, shape.mask(range(shape.size))]
        work.expect(report.cost_of(masks))
        return {"orders": np.array(orders)} | report.sheet(masks)

    select = half("select")
    select_points, curve_points = (
        spacing.select_points(shape.size),
        spacing.curve_points(shape.size),
    )
    if spec.ranking == "icat":
        steps = select_points[:-1] or [0]
        # Each step also scores the select half at its own k.
        ranking_cost = len(steps) * select.gradient_cost + select.pass_cost
        work.expect(ranking_cost + len(curve_points) * report.pass_cost)
        weights = item_weights(select.items["target"].to_numpy())
        order = np.array(icat_ranking.rank(select.linearise, weights, shape, steps))
    else:
        order = HeadValues.read(store.get(spec.ranking).arrays(), shape).ranking
    select_masks = [shape.mask(order[:k]) for k in select_points]
    report_masks = [shape.mask(order[:k]) for k in curve_points]
    work.expect(select.cost_of(select_masks) + report.cost_of(report_masks))
    return {"orders": order[None]} | select.sheet(select_masks) | report.sheet(report_masks)
