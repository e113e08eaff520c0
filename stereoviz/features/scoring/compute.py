"""Computing the `score` and `transfer` runs."""

from stereoviz.evaluation import tasks
from stereoviz.evaluation.sharded import ShardedScorer
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import ScoreSpec, TransferSpec
from stereoviz.runs.workspace import Workspace


def run_score(spec: ScoreSpec, manifest: Manifest, model: GatedModel, work: Workspace) -> Arrays:
    scorer = ShardedScorer(manifest, model, work, spec.benchmark, spec.split, spec.domain)
    masks = [model.shape.mask(model.shape.indices(spec.prune))]
    work.expect(scorer.cost_of(masks))
    return scorer.sheet(masks)


def run_transfer(
    spec: TransferSpec, manifest: Manifest, model: GatedModel, work: Workspace
) -> Arrays:
    scorers = [
        ShardedScorer(manifest, model, work, b, tasks.named(b).unseen_split)
        for b in spec.benchmarks
    ]
    masks = [model.shape.mask([]), model.shape.mask(model.shape.indices(spec.prune))]
    work.expect(sum(scorer.cost_of(masks) for scorer in scorers))
    return {key: array for scorer in scorers for key, array in scorer.sheet(masks).items()}
