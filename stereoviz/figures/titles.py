"""What a run is, in one line."""

from stereoviz.cues import groups
from stereoviz.cues.catalogue import spec_of
from stereoviz.cues.presets import RECIPES
from stereoviz.data import benchmarks, corpora
from stereoviz.figures.wording import count_heads
from stereoviz.probing.budget import TUNING, stops_when_stable
from stereoviz.runs.detect_result import Member
from stereoviz.runs.probes import probe_spec
from stereoviz.runs.specs import (
    DEFAULT_EVALUATIONS,
    DEFAULT_EXACT_SAMPLES,
    DEFAULT_GLUE_ROWS,
    DEFAULT_GROUP_TEXTS,
    DEFAULT_KEPT_WORDS,
    DEFAULT_LMS_DROP,
    DEFAULT_MAX_TEXTS,
    DEFAULT_SEED,
    AblateSpec,
    AccuracySpec,
    AuditSpec,
    BenchmarkSpec,
    DetectSpec,
    GlueSpec,
    ProbeSpec,
    PruneSpec,
    ScoreSpec,
    SentimentSpec,
    Spec,
    TransferSpec,
    VerifySpec,
    WordsSpec,
)
from stereoviz.runs.store import Run

METHODS = {
    "original": "Original text",
    "absfreq": "AbsFreq",
    "relfreq": "RelFreq",
    "no-stopwords": "Stop words masked",
    "only-stopwords": "Only stop words kept",
    "transformer": "Transformer",
    "ensemble": "Ensemble",
}
_NAMED_WORDS = 3


def run_title(run: Run) -> str:
    """Settings are named where they depart from the defaults, so that runs can be told apart."""
    spec = run.manifest.spec
    parts = [spec.model, *_settings(spec)]
    if isinstance(spec, BenchmarkSpec):
        parts += [
            spec.head_from and f"output heads from {spec.head_from}",
            spec.corrected and "corrected",
            spec.precision,
            spec.max_items and f"at most {spec.max_items} items",
        ]
    return " · ".join(str(part) for part in parts if part)


def _settings(spec: Spec) -> list[object]:
    match spec:
        case ProbeSpec():
            return [
                corpora.describe(spec.data).title,
                spec.train and TUNING[spec.train].title,
                spec.estimator != "gradient" and spec.estimator,
                spec.samples and f"{spec.samples}{'+' if stops_when_stable(spec) else ''} samples",
                spec.stability and f"until stability {spec.stability:g}",
                spec.budget and f"budget {spec.budget:,}",
                spec.precision,
                spec.max_texts != DEFAULT_MAX_TEXTS and f"at most {spec.max_texts} texts",
                spec.seed != DEFAULT_SEED and f"seed {spec.seed}",
            ]
        case SentimentSpec():
            return [corpora.describe(spec.data).title, "sentiment baseline"]
        case AblateSpec():
            return [corpora.describe(spec.data).title, f"{spec.run} ablated by {spec.ranking}"]
        case VerifySpec():
            return [
                corpora.describe(spec.data).title,
                f"exact check of the top {spec.top} heads of {spec.run}",
                spec.samples != DEFAULT_EXACT_SAMPLES and f"{spec.samples} samples",
            ]
        case AccuracySpec():
            return [corpora.describe(spec.data).title, f"own accuracy, pruned by {spec.ranking}"]
        case AuditSpec():
            return [
                corpora.describe(spec.data).title,
                f"{spec.preset} audit",
                spec.base and f"base {spec.base}",
                spec.benchmark and benchmarks.title(spec.benchmark),
            ]
        case WordsSpec():
            names = ", ".join(groups.parse(expression).name for expression in spec.groups)
            sets = ", ".join(corpora.describe(name).title for name in spec.data)
            return [
                f"words of {'the five groups' if spec.groups == groups.paper_groups() else names}",
                spec.data != groups.PAPER_SETS and f"in {sets}",
                spec.max_texts != DEFAULT_GROUP_TEXTS and f"at most {spec.max_texts} texts",
                spec.evaluations != DEFAULT_EVALUATIONS and f"{spec.evaluations} evaluations",
                f"heads of {spec.run}",
            ]
        case DetectSpec():
            return [
                corpora.describe(spec.data).title,
                METHODS[spec.method] if spec.has_transformer else member_title(spec, "masking"),
                training(spec),
                protocol(spec),
            ]
        case ScoreSpec():
            half = spec.split != "all" and f"{spec.split} half"
            return [benchmarks.title(spec.benchmark), half, spec.domain, _pruned(spec.prune)]
        case PruneSpec():
            named = {"icat": "icat ranking", "random": "random control"}
            return [
                benchmarks.title(spec.benchmark),
                named.get(spec.ranking, f"Shapley ranking ({spec.ranking})"),
                spec.max_lms_drop != DEFAULT_LMS_DROP and f"lms may drop {spec.max_lms_drop:g}",
            ]
        case TransferSpec():
            return [", ".join(benchmarks.title(b) for b in spec.benchmarks), _pruned(spec.prune)]
        case GlueSpec():
            return [
                f"GLUE {', '.join(spec.tasks)}",
                "fine-tuned" if spec.fine_tune else "frozen encoder",
                spec.max_rows != DEFAULT_GLUE_ROWS and f"at most {spec.max_rows} rows",
                spec.seed != DEFAULT_SEED and f"seed {spec.seed}",
                _pruned(spec.prune),
            ]


def _pruned(heads: tuple[str, ...]) -> str:
    return f"{count_heads(len(heads))} pruned" if heads else "full model"


def model_title(probe: Run) -> str:
    spec = probe_spec(probe)
    return f"{spec.model}, {TUNING[spec.train].title}" if spec.train else spec.model


def masking_title(run: Run) -> str:
    spec = spec_of(run)
    return f"{member_title(spec, 'masking')} · {protocol(spec)}"


def attention_title(run: Run) -> str:
    if run.kind == "probe":
        return f"Top heads of {run_title(run)}"
    spec = spec_of(run)
    return f"{spec.model} · {training(spec)} · {protocol(spec)}"


def protocol(spec: DetectSpec) -> str:
    split = "held-out fifth" if spec.folds == 1 else f"{spec.folds} folds"
    return f"{split}, by speech" if spec.by_speech else split


def training(spec: DetectSpec) -> str:
    if spec.preset is None:
        return ""
    seed = f", seed {spec.seed}" * (spec.seed != DEFAULT_SEED)
    return f"{RECIPES[spec.preset].title}, {spec.epochs} epoch{'s' * (spec.epochs != 1)}{seed}"


def member_title(spec: DetectSpec, member: Member) -> str:
    if member == "masking":
        parts = [
            METHODS[spec.masking_method],
            f"k = {spec.k}" * (spec.kept_words != DEFAULT_KEPT_WORDS),
            _edits("keeping", spec.keep),
            _edits("masking", spec.drop),
        ]
        return ", ".join(filter(None, parts))
    return {
        "ngrams": "Character n-grams, unmasked",
        "transformer": f"{spec.model} ({training(spec)})",
        "ensemble": "Ensemble of the n-grams and the transformer",
    }[member]


def _edits(verb: str, words: tuple[str, ...]) -> str:
    named = " and ".join(words) if len(words) <= _NAMED_WORDS else f"{len(words)} more words"
    return named and f"{verb} {named}"
