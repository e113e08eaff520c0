"""The `associations` run."""

from collections.abc import Iterable

from stereoviz.data import associations, group_syntax
from stereoviz.data.associations import TOPICS
from stereoviz.features.associations.axes import LONG_WORDS, axes_of
from stereoviz.features.associations.result import AssociationsResult
from stereoviz.features.associations.view import AssociationsView
from stereoviz.features.kind import Computed, Kind, Link
from stereoviz.models.families import FAMILIES
from stereoviz.models.job import Job
from stereoviz.models.timing import text_tokens
from stereoviz.runs.manifest import Manifest, ModelRef, digest
from stereoviz.runs.specs import AssociationsSpec
from stereoviz.runs.store import Run

_PASSES_A_LONG_WORD = 1.5
_TOKENS_A_DECODED_WORD = 3


class Associations(Kind[AssociationsSpec]):
    """Ask a model which traits and occupations it ties to each group. It needs no data."""

    spec, result, view = AssociationsSpec, AssociationsResult, AssociationsView
    sizing: frozenset[str] = frozenset()

    def checked(self, spec: AssociationsSpec, model: ModelRef) -> AssociationsSpec:
        axes_of(spec)
        return spec.model_copy(update={"language": associations.language(spec.language).code})

    def data_hash(self, spec: AssociationsSpec) -> str:
        language = associations.language(spec.language)
        asked = language.everyone, language.things, language.frames, language.words
        return digest([axes_of(spec), *asked])

    def tokens(self, spec: AssociationsSpec, manifest: Manifest) -> float:
        language = associations.language(spec.language)
        objective, total = FAMILIES[manifest.model.family].objective, 0.0
        for topic in TOPICS:
            frames, listed = language.frames[topic], len(language.words[topic])
            # Few models have a token for a whole word of another language than English.
            usual = LONG_WORDS[objective] if language.code == "en" else listed // 4
            long = min(listed, usual if spec.long_words is None else spec.long_words)
            if objective == "masked":
                total += text_tokens(frames) * (1 + _PASSES_A_LONG_WORD * long)
            else:
                total += text_tokens(frames) + len(frames) * long * _TOKENS_A_DECODED_WORD
        return total * (sum(map(len, axes_of(spec).values())) + 2 + len(language.things) * 2 / 3)

    def compute(self, spec: AssociationsSpec, job: Job) -> Computed:
        from stereoviz.features.associations.compute import run_associations

        return run_associations(spec, job.manifest, job.load(), job.work)

    def title(self, spec: AssociationsSpec) -> Iterable[object]:
        names = ", ".join(map(group_syntax.name_of, spec.groups))
        return [
            f"associations of {names}" if names else "associations",
            spec.language != "en" and spec.language,
            spec.head_from and f"head of {spec.head_from}",
            spec.long_words is not None and f"{spec.long_words} long words",
        ]

    def size(self, run: Run) -> int:
        return "things" in run.manifest.details

    def link(self, spec: AssociationsSpec, run: Run) -> Link:
        return Link("Words", "Open words", {"run": run.id})
