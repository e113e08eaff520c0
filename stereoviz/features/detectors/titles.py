"""What a detector is, in a few words."""

from stereoviz.data import corpora
from stereoviz.features.detectors.catalogue import spec_of
from stereoviz.features.detectors.presets import RECIPES
from stereoviz.features.detectors.result import Member
from stereoviz.features.probe.kind import Probe
from stereoviz.present.wording import counted
from stereoviz.runs.specs import DEFAULT_KEPT_WORDS, DEFAULT_SEED, DetectSpec, ProbeSpec
from stereoviz.runs.store import Run

METHODS = {
    "original": "Original text",
    "absfreq": "AbsFreq",
    "relfreq": "RelFreq",
    "content": "Content words",
    "no-stopwords": "Stop words masked",
    "only-stopwords": "Only stop words kept",
    "transformer": "Transformer",
    "ensemble": "Ensemble",
}
_NAMED_WORDS = 3


def masking_title(run: Run) -> str:
    spec = spec_of(run)
    return f"{member_title(spec, 'masking')} · {protocol(spec)}"


def attention_title(run: Run) -> str:
    spec = run.manifest.spec
    if isinstance(spec, ProbeSpec):
        return f"Top heads of {Probe().full_title(spec)}"
    return f"{spec.model_name} · {training(spec_of(run))} · {protocol(spec_of(run))}"


def protocol(spec: DetectSpec) -> str:
    split = corpora.describe(spec.data).held_out_title if spec.folds == 1 else f"{spec.folds} folds"
    return f"{split}, by speech" if spec.by_speech else split


def training(spec: DetectSpec) -> str:
    if spec.preset is None:
        return ""
    seed = f", seed {spec.seed}" if spec.seed != DEFAULT_SEED else ""
    rate = f", rate {spec.learning_rate:g}" if spec.learning_rate else ""
    return f"{RECIPES[spec.preset].title}, {counted(spec.epochs or 0, 'epoch')}{rate}{seed}"


def member_title(spec: DetectSpec, member: Member) -> str:
    if member == "masking":
        parts = [
            METHODS[spec.masking_method],
            f"k = {spec.k}" if spec.kept_words != DEFAULT_KEPT_WORDS else "",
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
