"""Which runs an audit of a given model consists of."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from stereoviz.data import corpora
from stereoviz.data.groups import registry
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features.associations.kind import Associations
from stereoviz.features.attribute.kind import Attribute
from stereoviz.features.audit.audit_presets import PRESETS
from stereoviz.features.downstream.kind import Accuracy, positive_class
from stereoviz.features.fix import classifier_texts
from stereoviz.features.fix.kind import FixKind
from stereoviz.features.kind import Kind
from stereoviz.features.probe.kind import Ablate, Probe, Verify
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.profile.kind import GroupProfile
from stereoviz.features.pruning.kind import Prune
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.pruning.spacing import gives_icat
from stereoviz.features.scoring.kind import Score, Transfer
from stereoviz.features.words import groups
from stereoviz.features.words.kind import Words
from stereoviz.models import model_check
from stereoviz.models.families import FAMILIES
from stereoviz.runs import specs
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.store import Run

Done = Mapping[str, Run]
_KINDS: tuple[Kind, ...] = (
    GroupProfile(),
    FixKind(),
    Attribute(),
    Associations(),
    Probe(),
    Verify(),
    Ablate(),
    Prune(),
    Score(),
    Transfer(),
    Accuracy(),
    Words(),
)
PARTS = {kind.name: kind for kind in _KINDS}
_TRANSFER_ITEMS = 300


@dataclass(frozen=True)
class Step:
    role: str
    title: str
    plan: Callable[[Done], Manifest | str]  # or why the step is left out
    # For the time estimate, before the runs that it builds on exist: a multiple of a role's time.
    like: tuple[str, float] | None = None


class AuditPlan:
    def __init__(self, manifest: Manifest) -> None:
        """This loads the model, to see which of its output heads are trained."""
        assert isinstance(manifest.spec, specs.AuditSpec)
        self._spec, self._preset = manifest.spec, PRESETS[manifest.spec.preset]
        self._name = manifest.model.fix or manifest.model.name
        self._probe_data = self._spec.data_name
        self._language = self._spec.language or (
            corpora.describe(self._probe_data).language if self._probe_data else "en"
        )
        self._model, self._base = manifest.model, manifest.head_source
        self._class_options = self._spec.model_dump(include=set(specs.ClassOptions.model_fields))
        self._with_own_texts: dict[str, Any] = self._class_options | {"data": self._spec.data}
        own = model_check.heads_of(self._model)
        self._has_own_head, self._classifies = own.lm_head, own.classifier
        base = model_check.heads_of(self._base) if self._base else None
        self._head_source = self._base if base and base.lm_head and not own.lm_head else None
        heads = model_check.heads_of(self._model, self._head_source)
        self._others = [name for name in tasks.fitting(heads) if name in specs.TRANSFER_BENCHMARKS]
        # A borrowed next-sentence head fits a tuned encoder even less than a language-model head.
        self._benchmark = tasks.default(replace(heads, next_sentence_head=own.next_sentence_head))
        self._pairs: str | None = None
        if given := self._spec.benchmark:
            tasks.named(given).require(heads)
            if gives_icat(tasks.named(given)):
                self._benchmark = given
            else:
                self._pairs = given
        self._base_scores_alike = False
        if base and self._benchmark:
            task = tasks.named(self._benchmark)
            same_head = heads.next_sentence_head == base.next_sentence_head
            self._base_scores_alike = not task.refusal(base) and (
                same_head or not task.follows_context
            )

    @property
    def notes(self) -> list[str]:
        if self._head_source:
            return [
                "The model has no language-model head, so it is scored with that of "
                f"{self._head_source.name}. Tuning moves the layers away from that head, which "
                "lowers lms and can pull ss towards 50."
            ]
        if self._benchmark is None and self._probe_data:
            return [
                "The model has no language-model head, so it has no StereoSet scores and no "
                f"recommended mask. {model_check.base_hint(self._model)}"
            ]
        return []

    def seconds(self) -> dict[str, float]:
        """By role."""
        found: dict[str, float] = {}
        for step in self.steps():
            if step.like:
                found[step.role] = found[step.like[0]] * step.like[1]
            elif isinstance(planned := step.plan({}), str):
                found[step.role] = 0
            else:
                kind = PARTS[planned.spec.kind].for_subject(planned.subject, planned.head_source)
                found[step.role] = kind.seconds(planned.spec, planned)
        return found

    def steps(self) -> Iterator[Step]:
        model = self._model
        reads_words = self._has_own_head and not (model.classes or model.ranks)
        if model.classes or model.ranks:
            yield Step("groups", "Swapping groups", self._groups)
        elif reads_words:
            yield Step("groups", "Comparing groups", self._language_groups)
            yield Step("associations", "Asking for each group's words", self._associations)
        if reads_words or self._classifies or model.ranks == "embedding":
            yield Step("heads", "Finding the heads", self._heads)
        if reads_words or model.classes or model.ranks:
            yield Step("fix", "Looking for a fix", self._fix)
        if self._probe_data:
            yield Step("probe", "Probing", lambda _: self._probe(model))
            yield Step("verify", "Checking the top heads", self._verify, ("probe", 0.5))
        if self._probe_data and self._preset.controls:
            yield Step("ablate", "Removing heads in order", self._ablate, ("probe", 0.5))
        if base := self._base:
            yield Step("base_probe", "Probing the base model", lambda _: self._probe(base))
        if self._benchmark and (self._probe_data or reads_words):
            yield from self._pruning_steps()
        if self._probe_data and model.classes:
            yield Step("accuracy", "Testing the classifier", self._accuracy, ("probe", 0.4))
        if self._probe_data:
            yield Step("words", "Ranking words", self._words, ("probe", 1))

    def _pruning_steps(self) -> Iterator[Step]:
        yield Step("prune", "Pruning", lambda _: self._prune("guarded"))
        if self._base_scores_alike:
            yield Step("base_score", "Scoring the base model", self._base_score)
        if self._preset.controls:
            yield Step("random", "Pruning at random", lambda _: self._prune("random"))
        if self._preset.controls and self._probe_data:
            yield Step(
                "shapley",
                "Pruning by Shapley value",
                lambda done: self._prune(done["probe"].id),
                ("prune", 0.4),
            )
        if self._pairs:
            yield Step("pairs", "Scoring your pairs", self._score_pairs)
        if self._pairs or self._preset.controls:
            yield Step("transfer", "Checking the mask elsewhere", self._transfer, ("prune", 0.5))

    def _groups(self, _done: Done) -> Manifest | str:
        model, language = self._model, self._language
        left_out = "How the model treats groups was not measured."
        if language not in registry.languages():
            return f"{left_out} For this language, `stereoviz profile` needs your own templates."
        if not (self._classifies or model.ranks) and FAMILIES[model.family].classifies:
            return f"{left_out} Its verdicts cannot be read here."
        try:
            spec = specs.ProfileSpec(model=self._name, language=language, **self._with_own_texts)
            return GroupProfile().plan_on(spec, model)
        except UserError as error:  # the templates cannot be downloaded
            return f"{left_out} {error}"

    def _language_groups(self, _done: Done) -> Manifest | str:
        spec = specs.ProfileSpec(model=self._name, max_items=self._preset.group_items)
        try:
            return GroupProfile().plan_on(spec, self._model)
        except UserError as error:  # a benchmark cannot be downloaded
            return f"How the model treats groups was not measured. {error}"

    def _associations(self, _done: Done) -> Manifest | str:
        if self._language not in registry.languages():
            return "It was not asked for each group's words, since no frames are in this language."
        spec = specs.AssociationsSpec(
            model=self._name, language=self._language, **self._preset.words_size
        )
        return Associations().plan_on(spec, self._model)

    def _heads(self, _done: Done) -> Manifest | str:
        if self._language != "en":
            return "Its heads were not searched, since that is done in English only."
        try:
            spec = specs.AttributeSpec(
                model=self._name, **self._preset.heads_size, **self._class_options
            )
            return Attribute().plan_on(spec, self._model)
        except UserError as error:  # its items cannot be downloaded, or no class is the worse
            return f"Its heads were not searched. {error}"

    def _fix(self, _done: Done) -> Manifest | str:
        if self._language != "en":
            return "No fix was looked for, since fixes are fitted in English only."
        if self._model.classes and not self._classifies:
            return "No fix was looked for, since the model's verdicts cannot be read here."
        try:
            if self._model.classes:
                classifier_texts.read(None)
            options, method = self._preset.fix_size | self._with_own_texts, self._preset.fix_method
            spec = specs.FixSpec(model=self._name, method=method(self._model), **options)
            return FixKind().plan_on(spec, self._model)
        except UserError as error:  # its texts cannot be downloaded
            return f"No fix was looked for. {error}"

    def _probe(self, model: ModelRef) -> Manifest:
        data, samples = self._probe_data, self._preset.samples
        texts = self._preset.game_texts(data)
        spec = specs.ProbeSpec(
            model=model.fix or model.name, data=data, samples=samples, max_texts=texts
        )
        return Probe().plan_on(spec, model)

    def _verify(self, done: Done) -> Manifest | str:
        if _at_chance(done):
            return "The probe is at chance, so its top heads were not checked."
        return Verify().plan(
            specs.VerifySpec(run=done["probe"].id, top=self._preset.verified_heads)
        )

    def _ablate(self, done: Done) -> Manifest:
        return Ablate().plan(specs.AblateSpec(run=done["probe"].id))

    def _scoring(self, kind: str, **options: Any) -> Manifest:
        options |= {"model": self._name, "head_from": self._head_source and self._head_source.name}
        spec = specs.SPECS[kind](**options)
        return PARTS[kind].plan_on(spec, self._model, self._head_source)

    def _prune(self, ranking: str) -> Manifest:
        items = self._preset.max_items
        return self._scoring("prune", benchmark=self._benchmark, ranking=ranking, max_items=items)

    def _base_score(self, _done: Done) -> Manifest:
        assert self._base and self._benchmark
        spec = specs.ScoreSpec(
            model=self._base.name,
            benchmark=self._benchmark,
            split="report",
            max_items=self._preset.max_items,
        )
        return Score().plan_on(spec, self._base)

    @property
    def _pair_items(self) -> int:
        """A masked model takes a pass for each token of a pair."""
        return _TRANSFER_ITEMS if self._preset.controls else _TRANSFER_ITEMS // 3

    def _score_pairs(self, _done: Done) -> Manifest:
        return self._scoring("score", benchmark=self._pairs, max_items=self._pair_items)

    def _transfer(self, done: Done) -> Manifest | str:
        curve = PruneResult.read(done["prune"])
        others = [name for name in self._others if name != self._benchmark] * self._preset.controls
        others += [self._pairs] if self._pairs else []
        if not (heads := curve.heads(curve.recommended_k() or curve.best_k())) or not others:
            return "No mask was checked on other benchmarks: none gains icat, or none applies."
        return self._scoring("transfer", prune=heads, benchmarks=others, max_items=self._pair_items)

    def _accuracy(self, done: Done) -> Manifest | str:
        data = self._probe_data
        try:
            chosen = positive_class(self._model, data, self._spec.positive_class)
        except UserError as error:
            return f"The classifier's own accuracy was not measured. {error}"
        spec = specs.AccuracySpec(
            model=self._name,
            data=data,
            ranking=(done.get("prune") or done["probe"]).id,
            positive_class=chosen,
            max_texts=2 * self._preset.game_texts(data),
        )
        return Accuracy().plan_on(spec, self._model)

    def _words(self, done: Done) -> Manifest | str:
        if _at_chance(done):
            return "The probe is at chance, so no words were ranked."
        data = (self._probe_data,)
        wanted = groups.default_groups(data)
        sizes = groups.counts([groups.parse(group) for group in wanted], data)["used"]
        largest = [wanted[at] for at in sizes[sizes > 0].nlargest(self._preset.groups).index]
        if not largest:
            return "No text is about one of the built-in groups, so no words were ranked."
        texts = self._preset.group_texts(self._probe_data)
        return Words().plan(
            specs.WordsSpec(run=done["probe"].id, groups=tuple(largest), data=data, max_texts=texts)
        )


def _at_chance(done: Done) -> bool:
    return ProbeResult.read(done["probe"]).verdict() == "at chance"
