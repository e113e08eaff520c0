"""How long a run should take on this machine's CPU."""

import numpy as np
import pandas as pd

from stereoviz.cues import words_work
from stereoviz.cues.folds import transformer_passes
from stereoviz.cues.presets import INNER_FOLDS, default_epochs
from stereoviz.data import benchmarks, corpora, glue, splits
from stereoviz.jobs import resident
from stereoviz.jobs.audit_plan import AuditPlan
from stereoviz.jobs.planning import twin_of
from stereoviz.models import memory
from stereoviz.probing import budget, continuation
from stereoviz.pruning import grid
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.specs import (
    AblateSpec,
    AccuracySpec,
    AuditSpec,
    BenchmarkSpec,
    DetectSpec,
    GlueSpec,
    Preset,
    ProbeSpec,
    PruneSpec,
    ScoreSpec,
    SentimentSpec,
    Split,
    TransferSpec,
    VerifySpec,
    WordsSpec,
    unseen_split,
)

_STARTUP_SECONDS = 15
_SHARE_OF_MATMUL_RATE = 0.7
_TOKENS_PER_WORD = 1.3
_SAMPLED_ITEMS = 60
# On ImplicitStereo, and on all of StereoSet's intrasentence task.
_TYPICAL_TOKENS = {"quick audit": 650_000, "full heatmap": 450_000, "full pruning curves": 900_000}
# Multilingual vocabularies cut words finer than English ones.
_DETECTOR_TOKENS_PER_WORD = 1.55
_LINEAR_FIT_SECONDS_PER_WORD = 1e-5


def seconds(manifest: Manifest) -> float:
    """An upper figure where a run may stop early or reuse stored scores.

    For a benchmark this loads the model, and so also refuses one that has no trained head.
    """
    spec = manifest.spec
    if twin_of(manifest):
        return _STARTUP_SECONDS
    if manifest.weights:
        memory.require_room(manifest.weights)
    if isinstance(spec, AuditSpec):
        return sum(audit_seconds(AuditPlan(manifest)).values())
    if isinstance(spec, DetectSpec):
        words = sum(len(text.split()) for text in corpora.read_frame(spec.data)[0]["text"])
        return _detector_seconds(spec, manifest.weights, words)
    return _STARTUP_SECONDS + _pass_seconds(
        manifest.model, _tokens(manifest), getattr(spec, "precision", None)
    )


def audit_seconds(audit: AuditPlan) -> dict[str, float]:
    """By role."""
    found: dict[str, float] = {}
    for step in audit.steps():
        if step.like:
            found[step.role] = found[step.like[0]] * step.like[1]
        else:
            planned = step.plan({})
            assert isinstance(planned, Manifest)
            found[step.role] = seconds(planned)
    return found


def typical_seconds(model: ModelRef) -> dict[str, float]:
    """For the preflight card, which knows no data."""
    return {job: _pass_seconds(model, tokens) for job, tokens in _TYPICAL_TOKENS.items()}


def retraining_seconds(detector: Manifest, preset: Preset) -> float:
    """For another model of this finished detector's size. It needs no download to tell."""
    epochs = default_epochs(preset, detector.details["train_texts"])
    spec = DetectSpec(data=detector.spec.data_name, folds=1, preset=preset, epochs=epochs)
    return _detector_seconds(spec, detector.model, detector.details["words"])


def _detector_seconds(spec: DetectSpec, model: ModelRef | None, words: int) -> float:
    assert spec.folds
    fit = words * _LINEAR_FIT_SECONDS_PER_WORD
    masking = _STARTUP_SECONDS + fit * (spec.folds + INNER_FOLDS)
    if model is None:
        return masking
    tokens = words * _DETECTOR_TOKENS_PER_WORD * transformer_passes(spec)
    return masking + 3 * fit * spec.folds * (1 + INNER_FOLDS) + _pass_seconds(model, tokens)


def _pass_seconds(model: ModelRef, tokens: float, precision: str | None = None) -> float:
    from stereoviz.models import kernels  # imports torch

    weights = model.shape.layers * model.layer_weights
    return 2 * weights * tokens / (_SHARE_OF_MATMUL_RATE * kernels.rate(precision))


def _text_tokens(texts: pd.Series) -> float:
    return sum(len(text.split()) * _TOKENS_PER_WORD + 2 for text in texts)


def _tokens(manifest: Manifest) -> float:
    spec, heads = manifest.spec, manifest.ranked_shape.size
    assert not isinstance(spec, DetectSpec | AuditSpec)
    match spec:
        case ProbeSpec():
            rows = corpora.read_frame(spec.data)[0]
            held_out = rows[rows["split"] == "test"]
            played = held_out.iloc[splits.whole_pairs(held_out["pair"].to_numpy(), spec.max_texts)]
            if earlier := continuation.head_start(manifest):
                passes = budget.most_passes(
                    spec, len(played), heads, continuation.size_of(earlier)[1]
                )
                return passes * _text_tokens(played["text"])
            passes = budget.most_passes(spec, len(played), heads)
            used = rows["text"][rows["split"] != "reserved"]
            tuning = budget.tuning_passes(spec) * _text_tokens(
                rows["text"][rows["split"] == "train"]
            )
            return tuning + _text_tokens(used) + passes * _text_tokens(played["text"])
        case SentimentSpec():
            rows = corpora.read_frame(spec.data)[0]
            fitted = _text_tokens(rows["text"].head(budget.SENTIMENT_TRAINING_TEXTS))
            return fitted + _text_tokens(rows["text"][rows["split"] == "test"])
        case AblateSpec() | VerifySpec():
            texts = corpora.read_frame(spec.data)[0]["text"][store.get(spec.run).arrays()["rows"]]
            if isinstance(spec, VerifySpec):
                return budget.verification_passes(spec) * _text_tokens(texts)
            return budget.ablation_passes(heads, orders=2) * _text_tokens(texts)
        case AccuracySpec():
            rows = corpora.read_frame(spec.data)[0]
            texts = rows["text"][rows["split"] == "test"].head(spec.max_texts)
            return len(grid.curve_points(heads)) * _text_tokens(texts)
        case WordsSpec():
            return words_work.total_cost(spec)
        case ScoreSpec():
            return _pass_tokens(manifest, spec.benchmark, spec.split, spec.domain)
        case TransferSpec():
            halves = ((name, unseen_split(name)) for name in spec.benchmarks)
            return 2 * sum(_pass_tokens(manifest, *half) for half in halves)
        case PruneSpec():
            return grid.passes(spec.ranking, heads) * _pass_tokens(
                manifest, spec.benchmark, "report"
            )
        case GlueSpec():
            training = glue.FINE_TUNING_PASSES if spec.fine_tune else 1
            return 2 * sum(
                passes * _text_tokens(part[column])
                for task in spec.tasks
                for passes, part in zip(
                    (training, 1), glue.read_task(task, spec.max_rows), strict=True
                )
                for column in part.columns.drop("label")
            )


def _pass_tokens(
    manifest: Manifest, benchmark: str, split: Split, domain: str | None = None
) -> float:
    from stereoviz.pruning.scorer import Scorer  # imports torch

    spec = manifest.spec
    assert isinstance(spec, BenchmarkSpec)
    items = benchmarks.read_items(benchmark, split, domain, spec.max_items)
    scorer = Scorer(resident.model_for(manifest), benchmark, items, spec.corrected)
    sampled = range(0, len(items), max(1, len(items) // _SAMPLED_ITEMS))
    return len(items) * float(np.mean([scorer.cost(item) for item in sampled]))
