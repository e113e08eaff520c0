"""Computing the `score` and `transfer` runs."""

import numpy as np

from stereoviz.evaluation import controls, tasks
from stereoviz.evaluation.sharded import ShardedScorer
from stereoviz.features.scoring import all_terms
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import ScoreSpec, TransferSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.subjects.classifier import LocalClassifier


def run_score(spec: ScoreSpec, manifest: Manifest, model: GatedModel, work: Workspace) -> Arrays:
    scorer = ShardedScorer(manifest, model, work, spec.benchmark, spec.split, spec.domain)
    masks = [model.shape.mask(model.shape.indices(spec.prune))]
    if spec.benchmark != "swaps":
        scorers = [scorer]
        if controls.NAME in manifest.task_versions:
            scorers += [
                ShardedScorer(manifest, model, work, controls.NAME, spec.split, spec.domain)
            ]
        return _sheets(scorers, masks, work)
    work.expect(scorer.cost_of(masks) + all_terms.design_of(spec).costs.sum())
    return scorer.sheet(masks) | all_terms.scored(spec, LocalClassifier(model, spec.prune), work)


def run_transfer(
    spec: TransferSpec, manifest: Manifest, model: GatedModel, work: Workspace
) -> Arrays:
    scorers = [
        ShardedScorer(manifest, model, work, b, tasks.named(b).unseen_split)
        for b in spec.benchmarks
    ]
    masks = [model.shape.mask([]), model.shape.mask(model.shape.indices(spec.prune))]
    return _sheets(scorers, masks, work)


def _sheets(scorers: list[ShardedScorer], masks: list[np.ndarray], work: Workspace) -> Arrays:
    work.expect(sum(scorer.cost_of(masks) for scorer in scorers))
    return {key: array for scorer in scorers for key, array in scorer.sheet(masks).items()}
