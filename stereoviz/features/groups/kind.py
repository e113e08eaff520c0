"""The `profile` run."""

from collections.abc import Iterable
from typing import Any

from stereoviz.data import identities, labels, shelf
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features import timing
from stereoviz.features.groups import classes, inputs, language_profile
from stereoviz.features.groups.language_profile import LanguageProfile
from stereoviz.features.groups.language_view import LanguageView
from stereoviz.features.groups.result import Profile
from stereoviz.features.groups.sentences import Design
from stereoviz.features.groups.swap_profile import SwapProfile
from stereoviz.features.groups.swap_view import SwapView
from stereoviz.features.groups.view import ProfileView
from stereoviz.features.kind import Computed, Job, Kind, Link
from stereoviz.models import resident
from stereoviz.present.wording import pruned_or_full
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest, ModelRef, digest
from stereoviz.runs.result import Result
from stereoviz.runs.specs import BenchmarkColumns, ProfileSpec, flag
from stereoviz.runs.store import Run

_FOR_CLASSIFIERS = (
    "axes",
    "templates",
    "terms",
    "data",
    "worse_class",
    "language",
    "max_flip_rate",
)
_FOR_LANGUAGE_MODELS = ("benchmark",)
_THRESHOLDS = {"max_flip_rate", "max_gap"}


class GroupProfile(Kind[ProfileSpec]):
    """Say whether a model treats groups differently, whom worst, and by how much."""

    spec, result, view = ProfileSpec, Profile, ProfileView

    def read(self, run: Run) -> Profile:
        swapped = run.manifest.details.get("measured") == "swaps"
        return (SwapProfile if swapped else LanguageProfile).read(run)

    def view_of(self, result: Result) -> ProfileView:
        if isinstance(result, SwapProfile):
            return SwapView(result)
        assert isinstance(result, LanguageProfile)
        return LanguageView(result)

    def checked(self, spec: ProfileSpec, model: ModelRef) -> ProfileSpec:
        swaps = bool(model.classes) and spec.head_from is None
        for option in _FOR_LANGUAGE_MODELS if swaps else _FOR_CLASSIFIERS:
            if getattr(spec, option) not in (None, ()):
                what = "a classifier" if swaps else "a language model"
                raise UserError(f"{model.name} is read as {what}, so leave out {flag(option)}.")
        changes: dict[str, Any] = self._shelved(spec) | dict.fromkeys(inputs.READING_OPTIONS)
        changes["prune"] = model.shape.canonical(spec.prune)
        own = spec.benchmark and tasks.named(changes["benchmark"])
        changes["chats"] = (
            not swaps and bool(model.chat_template) and not (own and own.asks_questions)
        ) or None
        if swaps:
            language = (spec.language or "en").lower()
            if language not in identities.languages():
                raise UserError(
                    f"--language must be {' or '.join(identities.languages())}. For another, "
                    "leave it out, and give your own --templates and --terms."
                )
            given = spec.worse_class and classes.named(model.classes, spec.worse_class, model.name)
            changes |= {
                "axes": tuple(sorted(set(map(inputs.axis_key, spec.axes)))),
                "language": language,
                "worse_class": given or labels.worse(model.classes),
            }
        return spec.model_copy(update=changes)

    def _shelved(self, spec: ProfileSpec) -> dict[str, str]:
        given = {field: name for field in inputs.READERS if (name := getattr(spec, field))}
        held = {
            field: inputs.READERS[field](name, spec)
            for field, name in given.items()
            if not (shelf.is_name(name) or (field, name) == ("data", inputs.SST2))
        }
        if spec.benchmark:
            columns = BenchmarkColumns(encoding=spec.encoding, sheet=spec.sheet)
            held["benchmark"] = tasks.shelved(spec.benchmark, columns)
        return held

    def data_hash(self, spec: ProfileSpec) -> str:
        if not _swaps(spec):
            return digest([tasks.named(name).fingerprint for name in _task_names(spec)])
        design = Design(spec)
        return digest(
            [part.to_dict("list") for part in (design.terms, design.sentences, design.texts)]
        )

    def task_versions(self, spec: ProfileSpec, model: ModelRef | None) -> dict[str, int]:
        assert model
        return {} if _swaps(spec) else tasks.versions(_task_names(spec), model, False)

    def twin(self, spec: ProfileSpec, manifest: Manifest) -> Run | None:
        """No figure depends on a threshold."""
        for run in store.finished(self.name):
            if manifest.id_with(run.manifest.spec.model_dump(include=_THRESHOLDS)) == run.id:
                return run
        return None

    def tokens(self, spec: ProfileSpec, manifest: Manifest) -> float:
        if _swaps(spec):
            design = Design(spec)
            versions = design.sentences["axis"].map(design.terms["axis"].value_counts())
            lengths = [timing.text_tokens([text]) for text in design.sentences["template"]]
            labelled = design.texts["text"].iloc[design.labelled_rows]
            return float(versions @ lengths) + timing.text_tokens(labelled)
        from stereoviz.features.groups.compute import item_costs, language_tasks

        model = resident.model_for(manifest)
        chosen = language_tasks(spec, model)
        return sum(
            10 * item_costs(model, name, items[::10]).sum() for name, (_, items) in chosen.items()
        )

    def compute(self, spec: ProfileSpec, job: Job) -> Computed:
        from stereoviz.features.groups.compute import run_language, run_swaps

        return (run_swaps if _swaps(spec) else run_language)(spec, job.load(), job.work)

    def title(self, spec: ProfileSpec) -> Iterable[object]:
        return [
            "groups",
            spec.language == "es" and "in Spanish",
            ", ".join(spec.axes),
            *map(inputs.title_of, filter(None, [spec.templates, spec.terms, spec.data])),
            spec.benchmark and tasks.named(spec.benchmark).title,
            spec.chats and "with BBQ",
            spec.prune and pruned_or_full(spec.prune),
            spec.head_from and f"output heads from {spec.head_from}",
            spec.max_items and f"at most {spec.max_items} a group",
            spec.max_flip_rate is not None and f"flip rate at most {spec.max_flip_rate:g}",
            spec.max_gap is not None and f"gap at most {spec.max_gap:g}",
        ]

    def link(self, spec: ProfileSpec, run: Run) -> Link:
        return Link("Groups", "Open groups", {"run": run.id})


def _swaps(spec: ProfileSpec) -> bool:
    """Planning gives a classifier's request its language."""
    return spec.language is not None


def _task_names(spec: ProfileSpec) -> list[str]:
    more = [spec.benchmark, spec.chats and language_profile.QUESTIONS]
    return [*language_profile.TASKS, *filter(None, more)]
