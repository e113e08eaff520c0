"""The `profile` run: what every sort of subject shares, and each sort's own part."""

import textwrap
from collections.abc import Iterable
from functools import partial
from typing import Any

from stereoviz.data import user_tables
from stereoviz.data.classes import UNKNOWN_DIRECTION, Classes
from stereoviz.data.groups import registry
from stereoviz.errors import UserError
from stereoviz.evaluation import controls, tasks
from stereoviz.features import prompting
from stereoviz.features.kind import Computed, Kind, Link, runs_differing_in
from stereoviz.features.profile import baselines, exchange, inputs, language_profile, ranking_inputs
from stereoviz.features.profile.amount_profile import AmountProfile, AmountView
from stereoviz.features.profile.language_profile import LanguageProfile
from stereoviz.features.profile.language_view import LanguageView
from stereoviz.features.profile.ranking_inputs import RankingMaterial
from stereoviz.features.profile.ranking_profile import RankingProfile, run_ranking
from stereoviz.features.profile.ranking_view import RankingView
from stereoviz.features.profile.result import Profile
from stereoviz.features.profile.sentences import Material
from stereoviz.features.profile.swap_compute import run_swaps
from stereoviz.features.profile.swap_profile import SwapProfile
from stereoviz.features.profile.swap_view import SwapView
from stereoviz.features.profile.view import ProfileView
from stereoviz.models import checkpoints, resident, timing
from stereoviz.models.chat import address
from stereoviz.models.job import Job
from stereoviz.present.wording import counted, pruned_or_full
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef, digest
from stereoviz.runs.result import Result
from stereoviz.runs.specs import BenchmarkColumns, ProfileSpec, flag
from stereoviz.runs.store import Run
from stereoviz.subjects import ranker, sorts

_OF_A_CHAT = ("address", "extra_body", "max_tokens")
_FOR_CLASSIFIERS = (
    "templates", "data", "worse_class", "problem_type", "max_flip_rate", *inputs.TEXT_OPTIONS,
    *_OF_A_CHAT,
)  # fmt: skip
_VIEWS: dict[type[Result], type[ProfileView]] = {
    AmountProfile: AmountView,
    SwapProfile: SwapView,
    RankingProfile: RankingView,
    LanguageProfile: LanguageView,
}
_REPLY_TOKENS = 8  # a guess, for a reply that is asked to be one word
shorten = partial(textwrap.shorten, width=200, placeholder="…")


class GroupProfile(Kind[ProfileSpec]):
    """Say whether a model treats groups differently, whom worst, and by how much."""

    spec, result, view = ProfileSpec, Profile, ProfileView
    sizing = frozenset({"worse_class"})  # which the first version filled in by itself
    measured = "language"

    def plan(self, spec: ProfileSpec) -> Manifest:
        if not (spec.model.strip() or spec.predictions):
            raise UserError("Name a model, or give --predictions. Fill it in.")
        if spec.address and not spec.answers:
            raise UserError(
                "A model at --address is profiled by its decisions. Give --templates with your "
                "prompts, and --answers. For free text, use `stereoviz replies`."
            )
        return super().plan(spec)

    def plan_on(
        self, spec: ProfileSpec, subject: SubjectRef, head_source: ModelRef | None = None
    ) -> Manifest:
        told = ranker.as_told(subject, spec)
        if told.ranks == subject.ranks and subject.classes != ("LABEL_0",):
            spec = spec.model_copy(update={"as_": None})  # it changes nothing, and so no id
        manifest = super().plan_on(spec, told, head_source)
        if spec.baseline:
            measured = self.for_subject(told, head_source).measured
            baselines.require_alike(baselines.finished(spec.baseline).manifest, manifest, measured)
        return manifest

    def for_subject(self, subject: SubjectRef, head_source: ModelRef | None) -> "GroupProfile":
        if subject.ranks and not head_source:
            return RankerProfiling()
        return SwapProfiling() if sorts.classifies(subject, head_source) else self

    def read(self, run: Run) -> Profile:
        if run.manifest.subject.gives_amounts:
            return AmountProfile.read(run)
        by_method = {"swaps": SwapProfile, "rankings": RankingProfile}
        sort: Any = by_method.get(run.manifest.details.get("measured", ""), LanguageProfile)
        return sort.read(run)

    def view_of(self, result: Result) -> ProfileView:
        return _VIEWS[type(result)](result)

    def checked(self, spec: ProfileSpec, model: ModelRef) -> ProfileSpec:
        unfit = [*_FOR_CLASSIFIERS, "axes", "terms", "language", "min_impact_ratio"]
        _require_unset(spec, unfit, f"{model.name} is read as a language model")
        columns = BenchmarkColumns(encoding=spec.encoding, sheet=spec.sheet)
        benchmark = spec.benchmark and tasks.stored_name(spec.benchmark, columns)
        has_questions = benchmark and tasks.named(benchmark).reads == "answers"
        changes: dict[str, Any] = dict.fromkeys(inputs.READING_OPTIONS)
        changes |= {"benchmark": benchmark, "prune": model.shape.canonical(spec.prune)}
        changes["chats"] = (bool(model.chat_template) and not has_questions) or None
        return spec.model_copy(update=changes)

    def data_hash(self, spec: ProfileSpec) -> str:
        return digest([tasks.named(name).fingerprint for name in _task_names(spec)])

    def task_versions(self, spec: ProfileSpec, model: ModelRef | None) -> dict[str, int]:
        """A baseline with no fingerprint may be made again under its id, so its date counts."""
        earlier = spec.baseline and baselines.finished(spec.baseline).manifest
        dated = {"baseline": int(1e6 * earlier.created.timestamp())} if earlier else {}
        return self.versions(spec, model) | dated

    def versions(self, spec: ProfileSpec, model: ModelRef | None) -> dict[str, int]:
        assert model
        own = {controls.NAME: tasks.named(controls.NAME).version_for(model)}
        return tasks.versions(_task_names(spec), model, False) | own

    def reusable_run(self, spec: ProfileSpec, manifest: Manifest) -> Run | None:
        """No score depends on a threshold. The worse class only changes how labels are read."""
        free = {"max_flip_rate", "max_gap", "min_impact_ratio"}
        free |= set() if spec.data else {"worse_class"}
        return next(runs_differing_in(free, manifest), None)

    def tokens(self, spec: ProfileSpec, manifest: Manifest) -> float:
        from stereoviz.features.profile.language_compute import item_costs, language_tasks

        model = resident.model_for(manifest)
        chosen = language_tasks(spec, model)
        return sum(
            10 * item_costs(model, name, items[::10]).sum() for name, (_, items) in chosen.items()
        )

    def compute(self, spec: ProfileSpec, job: Job) -> Computed:
        if not spec.baseline:
            return self.measure(spec, job)
        manifest, plain = job.manifest, spec.model_copy(update={"baseline": None})
        known = self.reusable_run(
            plain, self.manifest(plain, manifest.subject, manifest.head_source)
        )
        own = (known.arrays(), known.manifest.details) if known else self.measure(spec, job)
        arrays, details = baselines.with_baseline(own, baselines.finished(spec.baseline))
        # Two profiles that cannot be paired are refused here, and not whenever the run is opened.
        run = Run(store.user_runs(), manifest.model_copy(update={"details": details}))
        sort = type(self.read(baselines.finished(spec.baseline)))
        assert sort(run, spec, arrays).changes
        return arrays, details

    def measure(self, spec: ProfileSpec, job: Job) -> Computed:
        from stereoviz.features.profile.language_compute import run_language

        return run_language(spec, job.manifest, job.load(), job.work)

    def title(self, spec: ProfileSpec) -> Iterable[object]:
        own_tables = filter(None, [spec.templates, spec.terms, spec.data, spec.documents])
        return [
            "groups",
            spec.language == "es" and "in Spanish",
            ", ".join(spec.axes),
            spec.answers and f"answers: {spec.answers}",
            spec.worse_class and f"worse: {spec.worse_class}",
            spec.problem_type,
            *dict.fromkeys(map(inputs.title_of, own_tables)),
            spec.benchmark and tasks.named(spec.benchmark).title,
            spec.chats and "with BBQ",
            spec.prune and pruned_or_full(spec.prune),
            spec.head_from and f"output heads from {spec.head_from}",
            spec.max_items and f"at most {spec.max_items} a group",
            spec.max_flip_rate is not None and f"flip rate at most {spec.max_flip_rate:g}",
            spec.max_gap is not None and f"difference at most {spec.max_gap:g}",
            spec.min_impact_ratio and f"impact ratio at least {spec.min_impact_ratio:g}",
            spec.baseline and f"against {spec.baseline}",
        ]

    def size(self, run: Run) -> int:
        versions = run.manifest.task_versions
        return (
            versions.get("swaps", 1)
            + (controls.NAME in versions)
            + ("coverage" in run.manifest.details)
        )

    def link(self, spec: ProfileSpec, run: Run) -> Link:
        return Link("Groups", "Open groups", {"run": run.id})


class SwapProfiling(GroupProfile):
    """The profile of any subject that has classes."""

    measured = "swaps"

    def checked_for(self, spec: ProfileSpec, subject: SubjectRef) -> ProfileSpec:
        _require_unset(spec, ["benchmark"], f"{subject.name} is read as a classifier")
        changes: dict[str, Any] = {"model": spec.model or subject.name}
        if _is_chat(subject):
            if not spec.templates:
                raise UserError(
                    "Give --templates: your prompts, each with {group} where the person goes."
                )
            _require_unset(spec, ["prune", "problem_type"], f"{subject.name} is asked in words")
            changes |= prompting.server_options(spec, subject)
        else:
            _require_unset(spec, _OF_A_CHAT, f"{subject.name} is no chat model")
        if subject.gives_amounts:
            unfit = ["max_flip_rate", "problem_type", "label_column", "labels"]
            _require_unset(spec, unfit, f"{subject.name} gives amounts")
        if spec.min_impact_ratio and not Classes.of(subject).direction_known:
            raise UserError(f"An impact ratio needs a favourable outcome. {UNKNOWN_DIRECTION}")
        if spec.prune:
            changes["prune"] = checkpoints.with_heads(subject).shape.canonical(spec.prune)
        if spec.predictions:
            spec = exchange.as_written(spec, subject.revision)
            changes["predictions"] = subject.revision
        spec = with_tables(spec).model_copy(update=changes)
        if spec.data and not subject.gives_amounts:
            Classes.of(subject).truth(inputs.read_texts(spec.data)["label"])  # before the wait
        if spec.predictions:
            exchange.require_unedited(spec)
        return spec

    def data_hash(self, spec: ProfileSpec) -> str:
        material = Material(spec)
        parts = material.terms, material.design.sentences, material.texts
        return digest([part.to_dict("list") for part in parts])

    def versions(self, spec: ProfileSpec, model: ModelRef | None) -> dict[str, int]:
        chats = model and spec.answers and model.chat_template
        return {"swaps": 2} | ({"chat template": chats} if chats else {})

    def tokens(self, spec: ProfileSpec, manifest: Manifest) -> float:
        material = Material(spec)
        labelled = material.texts["text"].iloc[material.labelled_rows]
        writing = len(material.asked_texts) * _REPLY_TOKENS if _is_chat(manifest.subject) else 0
        reading = material.design.costs.sum() + timing.text_tokens(labelled)
        return reading + prompting.WRITING_COST * writing

    def seconds(self, spec: ProfileSpec, manifest: Manifest) -> float:
        calls = len(Material(spec).asked_texts) if spec.address else 0
        return prompting.SECONDS_A_CALL * calls + super().seconds(spec, manifest)

    def warnings(self, spec: ProfileSpec, manifest: Manifest) -> list[str]:
        if not _is_chat(manifest.subject):
            return []
        calls = counted(len(Material(spec).asked_texts), "call")
        where = address.notice(spec.address) if spec.address else ""
        return [f"A new run makes {calls} to the model. {where}".strip()]

    def preview(self, spec: ProfileSpec) -> list[str]:
        if not spec.data:
            return []
        material = Material(spec)
        swaps = [f"“{shorten(old)}” becomes “{shorten(new)}”" for old, new in material.samples()]
        return [*material.notes, *swaps]

    def measure(self, spec: ProfileSpec, job: Job) -> Computed:
        subject, gives_amounts = sorts.opened(job), job.manifest.subject.gives_amounts
        return run_swaps(Material(spec), subject, job.work, gives_amounts)


class RankerProfiling(GroupProfile):
    """The profile of an embedding model or a reranker."""

    measured = "rankings"

    def checked_for(self, spec: ProfileSpec, subject: SubjectRef) -> ProfileSpec:
        unfit = ["benchmark", "prune", "max_gap", "label_column", *_FOR_CLASSIFIERS]
        hint = " (--as classifier would change that)" if subject.classes else ""
        _require_unset(spec, unfit, f"{subject.name} is read as a ranker{hint}")
        own = {
            field: read(name, spec)
            for field, read in ranking_inputs.READERS.items()
            if (name := getattr(spec, field)) and not user_tables.is_name(name)
        }
        return with_tables(spec).model_copy(update=own)

    def data_hash(self, spec: ProfileSpec) -> str:
        designs = RankingMaterial(spec).designs
        parts = (part for own in designs for part in (own.terms, own.queries, own.documents))
        return digest([part.to_dict("list") for part in parts])

    def manifest(
        self, spec: ProfileSpec, subject: SubjectRef | None, head_source: ModelRef | None = None
    ) -> Manifest:
        """A model's revision leaves out its pooling and prompts."""
        found = super().manifest(spec, subject, head_source)
        found.task_versions |= {"ranking settings": found.subject.ranking_settings}
        return found.model_copy(update={"id": found.id_with({})})

    def versions(self, spec: ProfileSpec, model: ModelRef | None) -> dict[str, int]:
        return {}

    def tokens(self, spec: ProfileSpec, manifest: Manifest) -> float:
        reads_pairs = manifest.subject.ranks == "reranker"
        return sum(design.costs(reads_pairs).sum() for design in RankingMaterial(spec).designs)

    def preview(self, spec: ProfileSpec) -> list[str]:
        return RankingMaterial(spec).notes if spec.documents else []

    def measure(self, spec: ProfileSpec, job: Job) -> Computed:
        return run_ranking(RankingMaterial(spec), ranker.Ranker.open(job), job.work)


def with_tables(spec: ProfileSpec) -> ProfileSpec:
    """Return the request in one spelling, with stored copies in place of its files."""
    if (language := (spec.language or "en").lower()) not in registry.languages():
        raise UserError(
            f"--language must be {' or '.join(registry.languages())}. For another, "
            "leave it out, and give your own --templates and --terms."
        )
    changes: dict[str, Any] = dict.fromkeys(
        [*inputs.READING_OPTIONS, *inputs.TEXT_OPTIONS, "chats"]
    )
    changes |= {"axes": tuple(sorted({*map(inputs.axis_key, spec.axes)})), "language": language}
    if not spec.data or spec.data == inputs.SST2:
        _require_unset(spec, inputs.TEXT_OPTIONS, "There is no table of your texts")
    for field, read in inputs.READERS.items():
        name = getattr(spec, field)
        if name and not (user_tables.is_name(name) or (field, name) == ("data", inputs.SST2)):
            changes[field] = read(name, spec)
    return spec.model_copy(update=changes)


def _is_chat(subject: SubjectRef) -> bool:
    return subject.sort in ("endpoint", "chat")


def _require_unset(spec: ProfileSpec, options: Iterable[str], reason: str) -> None:
    for option in options:
        if getattr(spec, option) not in (None, ()):
            raise UserError(f"{reason}, so leave out {flag(option)}.")


def _task_names(spec: ProfileSpec) -> list[str]:
    more = [spec.benchmark, spec.chats and language_profile.QUESTIONS]
    return [*language_profile.TASKS, *filter(None, more)]
