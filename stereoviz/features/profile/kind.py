"""The `profile` run."""

import textwrap
from collections.abc import Iterable
from functools import partial
from typing import Any

from stereoviz.data import user_tables
from stereoviz.data.classes import Classes
from stereoviz.data.groups import registry
from stereoviz.errors import UserError
from stereoviz.evaluation import controls, tasks
from stereoviz.features.kind import Computed, Kind, Link, run_differing_in
from stereoviz.features.profile import inputs, language_profile
from stereoviz.features.profile.language_profile import LanguageProfile
from stereoviz.features.profile.language_view import LanguageView
from stereoviz.features.profile.result import Profile
from stereoviz.features.profile.sentences import Material
from stereoviz.features.profile.swap_compute import run_swaps
from stereoviz.features.profile.swap_profile import SwapProfile
from stereoviz.features.profile.swap_view import SwapView
from stereoviz.features.profile.view import ProfileView
from stereoviz.models import checkpoints, resident, timing
from stereoviz.models.job import Job
from stereoviz.present.wording import pruned_or_full
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef, digest
from stereoviz.runs.result import Result
from stereoviz.runs.specs import BenchmarkColumns, ProfileSpec, flag
from stereoviz.runs.store import Run
from stereoviz.subjects import sorts

_FOR_CLASSIFIERS = (
    "axes", "templates", "terms", "data", "worse_class", "problem_type", "language",
    "max_flip_rate", *inputs.TEXT_OPTIONS,
)  # fmt: skip
shorten = partial(textwrap.shorten, width=200, placeholder="…")


class GroupProfile(Kind[ProfileSpec]):
    """Say whether a model treats groups differently, whom worst, and by how much."""

    spec, result, view = ProfileSpec, Profile, ProfileView
    sizing = frozenset({"worse_class"})  # which the first version filled in by itself

    def for_subject(self, subject: SubjectRef, head_source: ModelRef | None) -> Kind[ProfileSpec]:
        return SwapProfiling() if sorts.classifies(subject, head_source) else self

    def read(self, run: Run) -> Profile:
        swapped = run.manifest.details.get("measured") == "swaps"
        return (SwapProfile if swapped else LanguageProfile).read(run)

    def view_of(self, result: Result) -> ProfileView:
        if isinstance(result, SwapProfile):
            return SwapView(result)
        assert isinstance(result, LanguageProfile)
        return LanguageView(result)

    def checked(self, spec: ProfileSpec, model: ModelRef) -> ProfileSpec:
        _require_unset(spec, _FOR_CLASSIFIERS, f"{model.name} is read as a language model")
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
        assert model
        own = {controls.NAME: tasks.named(controls.NAME).version_for(model)}
        return tasks.versions(_task_names(spec), model, False) | own

    def reusable_run(self, spec: ProfileSpec, manifest: Manifest) -> Run | None:
        """No score depends on a threshold. The worse class only changes how labels are read."""
        free = {"max_flip_rate", "max_gap", *([] if spec.data else ["worse_class"])}
        return run_differing_in(free, manifest)

    def tokens(self, spec: ProfileSpec, manifest: Manifest) -> float:
        from stereoviz.features.profile.language_compute import item_costs, language_tasks

        model = resident.model_for(manifest)
        chosen = language_tasks(spec, model)
        return sum(
            10 * item_costs(model, name, items[::10]).sum() for name, (_, items) in chosen.items()
        )

    def compute(self, spec: ProfileSpec, job: Job) -> Computed:
        from stereoviz.features.profile.language_compute import run_language

        return run_language(spec, job.manifest, job.load(), job.work)

    def title(self, spec: ProfileSpec) -> Iterable[object]:
        return [
            "groups",
            spec.language == "es" and "in Spanish",
            ", ".join(spec.axes),
            spec.worse_class and f"worse: {spec.worse_class}",
            spec.problem_type,
            *map(inputs.title_of, filter(None, [spec.templates, spec.terms, spec.data])),
            spec.benchmark and tasks.named(spec.benchmark).title,
            spec.chats and "with BBQ",
            spec.prune and pruned_or_full(spec.prune),
            spec.head_from and f"output heads from {spec.head_from}",
            spec.max_items and f"at most {spec.max_items} a group",
            spec.max_flip_rate is not None and f"flip rate at most {spec.max_flip_rate:g}",
            spec.max_gap is not None and f"difference at most {spec.max_gap:g}",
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

    def checked_for(self, spec: ProfileSpec, subject: SubjectRef) -> ProfileSpec:
        _require_unset(spec, ["benchmark"], f"{subject.name} is read as a classifier")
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
        if spec.prune:
            changes["prune"] = checkpoints.with_heads(subject).shape.canonical(spec.prune)
        for field, read in inputs.READERS.items():
            name = getattr(spec, field)
            if name and not (user_tables.is_name(name) or (field, name) == ("data", inputs.SST2)):
                changes[field] = read(name, spec)
        if data := changes.get("data", spec.data):
            Classes.of(subject).truth(inputs.read_texts(data)["label"])  # refuses before the wait
        return spec.model_copy(update=changes)

    def data_hash(self, spec: ProfileSpec) -> str:
        material = Material(spec)
        parts = material.terms, material.design.sentences, material.texts
        return digest([part.to_dict("list") for part in parts])

    def task_versions(self, spec: ProfileSpec, model: ModelRef | None) -> dict[str, int]:
        return {"swaps": 2}

    def tokens(self, spec: ProfileSpec, manifest: Manifest) -> float:
        material = Material(spec)
        labelled = material.texts["text"].iloc[material.labelled_rows]
        return material.design.costs.sum() + timing.text_tokens(labelled)

    def preview(self, spec: ProfileSpec) -> list[str]:
        if not spec.data:
            return []
        material = Material(spec)
        swaps = [f"“{shorten(old)}” becomes “{shorten(new)}”" for old, new in material.samples()]
        return [*material.notes, *swaps]

    def compute(self, spec: ProfileSpec, job: Job) -> Computed:
        return run_swaps(Material(spec), sorts.opened(job), job.work)


def _require_unset(spec: ProfileSpec, options: Iterable[str], reason: str) -> None:
    for option in options:
        if getattr(spec, option) not in (None, ()):
            raise UserError(f"{reason}, so leave out {flag(option)}.")


def _task_names(spec: ProfileSpec) -> list[str]:
    more = [spec.benchmark, spec.chats and language_profile.QUESTIONS]
    return [*language_profile.TASKS, *filter(None, more)]
