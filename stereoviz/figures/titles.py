"""What a run is, in one line."""

from stereoviz.data import benchmarks, corpora
from stereoviz.figures.wording import count_heads
from stereoviz.runs.specs import (
    DEFAULT_GLUE_ROWS,
    DEFAULT_LMS_DROP,
    DEFAULT_MAX_TEXTS,
    DEFAULT_SEED,
    BenchmarkSpec,
    GlueSpec,
    ProbeSpec,
    PruneSpec,
    ScoreSpec,
    Spec,
    TransferSpec,
)
from stereoviz.runs.store import Run


def run_title(run: Run) -> str:
    """Settings are named where they depart from the defaults, so that runs can be told apart."""
    spec = run.manifest.spec
    parts = [spec.model, *_settings(spec)]
    if isinstance(spec, BenchmarkSpec):
        parts += [
            spec.head_from and f"output heads from {spec.head_from}",
            spec.corrected and "corrected",
            spec.max_items and f"at most {spec.max_items} items",
        ]
    return " · ".join(str(part) for part in parts if part)


def _settings(spec: Spec) -> list[object]:
    match spec:
        case ProbeSpec():
            return [
                corpora.describe(spec.data).title,
                spec.estimator != "gradient" and spec.estimator,
                spec.samples and f"{spec.samples} samples",
                spec.max_texts != DEFAULT_MAX_TEXTS and f"at most {spec.max_texts} texts",
                spec.seed != DEFAULT_SEED and f"seed {spec.seed}",
            ]
        case ScoreSpec():
            half = spec.split != "all" and f"{spec.split} half"
            return [benchmarks.TITLES[spec.benchmark], half, spec.domain, _pruned(spec.prune)]
        case PruneSpec():
            named = {"icat": "icat ranking", "random": "random control"}
            return [
                benchmarks.TITLES[spec.benchmark],
                named.get(spec.ranking, f"Shapley ranking ({spec.ranking})"),
                spec.max_lms_drop != DEFAULT_LMS_DROP and f"lms may drop {spec.max_lms_drop:g}",
            ]
        case TransferSpec():
            return [", ".join(benchmarks.TITLES[b] for b in spec.benchmarks), _pruned(spec.prune)]
        case GlueSpec():
            training = "fine-tuned" if spec.fine_tune else "frozen encoder"
            return [
                f"GLUE {', '.join(spec.tasks)}",
                training,
                spec.max_rows != DEFAULT_GLUE_ROWS and f"at most {spec.max_rows} rows",
                spec.seed != DEFAULT_SEED and f"seed {spec.seed}",
                _pruned(spec.prune),
            ]


def _pruned(heads: tuple[str, ...]) -> str:
    return f"{count_heads(len(heads))} pruned" if heads else "full model"
