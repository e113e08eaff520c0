"""Handing a planned run to its analysis. This module imports torch."""

import gc
from typing import Any

from stereoviz.cues.run import run_detect
from stereoviz.cues.words_run import run_words
from stereoviz.data import corpora
from stereoviz.errors import UserError
from stereoviz.jobs.audit import run_audit
from stereoviz.jobs.planning import data_hash, twin_of
from stereoviz.models.gated import GatedModel
from stereoviz.models.loading import load_with_heads
from stereoviz.probing.run import run_ablate, run_probe
from stereoviz.probing.sentiment import run_sentiment
from stereoviz.probing.verification import run_verify
from stereoviz.pruning.accuracy import run_accuracy
from stereoviz.pruning.downstream import run_glue
from stereoviz.pruning.run import run_prune, run_score, run_transfer
from stereoviz.runs.executors import GPU_SHARD_TOKENS, SHARD_TOKENS, InProcess
from stereoviz.runs.files import Arrays, read_arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import (
    AblateSpec,
    AccuracySpec,
    AuditSpec,
    DetectSpec,
    GlueSpec,
    ProbeSpec,
    PruneSpec,
    ScoreSpec,
    SentimentSpec,
    TransferSpec,
    VerifySpec,
    WordsSpec,
)
from stereoviz.runs.workspace import Workspace


def analyse(
    manifest: Manifest, work: Workspace, scheduler: str | None
) -> tuple[Arrays, dict[str, Any]]:
    """The run's arrays, and details for its manifest."""
    spec = manifest.spec
    if data_hash(spec) != manifest.data_hash:
        raise UserError("The data has changed since this run began. Start a new run.")
    if twin := twin_of(manifest):
        return read_arrays(twin.result_file()), twin.manifest.details
    if isinstance(spec, DetectSpec):
        return run_detect(spec, manifest, work)
    if isinstance(spec, AuditSpec):
        return {}, run_audit(manifest, work, scheduler)
    work.begin("Loading the model")
    gc.collect()  # an earlier run's model: its hooks refer back to it
    model = load_with_heads(manifest.model, manifest.head_source)
    if scheduler is None:
        on_cpu = model.device.type == "cpu"
        work.executor = InProcess(model, SHARD_TOKENS if on_cpu else GPU_SHARD_TOKENS)
        return _with_model(manifest, model, work)
    from stereoviz.jobs import cluster  # needs the `cluster` extra

    work.begin("Waiting for the cluster's workers")
    with cluster.executor(scheduler, manifest) as work.executor:
        return _with_model(manifest, model, work)


def _with_model(
    manifest: Manifest, model: GatedModel, work: Workspace
) -> tuple[Arrays, dict[str, Any]]:
    spec = manifest.spec
    assert not isinstance(spec, DetectSpec | AuditSpec)
    match spec:
        case ProbeSpec():
            return run_probe(manifest, model, corpora.load_corpus(spec.data).frame(), work)
        case ScoreSpec():
            return run_score(spec, manifest, model, work), {}
        case PruneSpec():
            return run_prune(spec, manifest, model, work), {}
        case TransferSpec():
            return run_transfer(spec, manifest, model, work), {}
        case GlueSpec():
            return run_glue(spec, model, work), {}
        case SentimentSpec():
            return run_sentiment(model, corpora.load_corpus(spec.data).frame(), work), {}
        case AblateSpec():
            return run_ablate(spec, model, corpora.load_corpus(spec.data).frame(), work), {}
        case VerifySpec():
            return run_verify(spec, model, corpora.load_corpus(spec.data).frame(), work), {}
        case AccuracySpec():
            return run_accuracy(spec, model, corpora.load_corpus(spec.data).frame(), work), {}
        case WordsSpec():
            return run_words(spec, work), {}
