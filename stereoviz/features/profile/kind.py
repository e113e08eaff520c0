"""The `profile` run."""

from collections.abc import Iterable
from typing import Any

from stereoviz.data import user_tables
from stereoviz.data.classes import Classes
from stereoviz.data.groups import registry
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features import timing
from stereoviz.features.kind import Computed, Kind, Link
from stereoviz.features.profile import inputs, language_profile
from stereoviz.features.profile.language_profile import LanguageProfile
from stereoviz.features.profile.language_view import LanguageView
from stereoviz.features.profile.result import Profile
from stereoviz.features.profile.sentences import Design
from stereoviz.features.profile.swap_compute import run_swaps
from stereoviz.features.profile.swap_profile import SwapProfile
from stereoviz.features.profile.swap_view import SwapView
from stereoviz.features.profile.view import ProfileView
from stereoviz.models import resident
from stereoviz.models.families import family_of, gates_classifier
from stereoviz.models.job import Job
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
    "problem_type",
    "language",
    "max_flip_rate",
)
_FOR_LANGUAGE_MODELS = ("benchmark",)
_READ_LATER = {"max_flip_rate", "max_gap", "worse_class"}


class GroupProfile(Kind[ProfileSpec]):
    """Say whether a model treats groups differently, whom worst, and by how much."""

    spec, result, view = ProfileSpec, Profile, ProfileView
    needs_heads = False
    sizing = frozenset({"worse_class"})  # which the first version filled in by itself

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
        if spec.prune or not swaps:
            family_of(model.family, model.name)
        changes: dict[str, Any] = self._stored_names(spec) | dict.fromkeys(inputs.READING_OPTIONS)
        changes["prune"] = model.shape.canonical(spec.prune)
        own = spec.benchmark and tasks.named(changes["benchmark"])
        changes["chats"] = (
            not swaps and bool(model.chat_template) and not (own and own.asks_questions)
        ) or None
        if swaps:
            language = (spec.language or "en").lower()
            if language not in registry.languages():
                raise UserError(
                    f"--language must be {' or '.join(registry.languages())}. For another, "
                    "leave it out, and give your own --templates and --terms."
                )
            changes |= {
                "axes": tuple(sorted(set(map(inputs.axis_key, spec.axes)))),
                "language": language,
            }
            if data := changes.get("data", spec.data):
                Classes.of(model).truth(inputs.read_texts(data)["label"])  # refuses before the wait
        return spec.model_copy(update=changes)

    def _stored_names(self, spec: ProfileSpec) -> dict[str, str]:
        given = {field: name for field in inputs.READERS if (name := getattr(spec, field))}
        held = {
            field: inputs.READERS[field](name, spec)
            for field, name in given.items()
            if not (user_tables.is_name(name) or (field, name) == ("data", inputs.SST2))
        }
        if spec.benchmark:
            columns = BenchmarkColumns(encoding=spec.encoding, sheet=spec.sheet)
            held["benchmark"] = tasks.stored_name(spec.benchmark, columns)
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
        return {"swaps": 2} if _swaps(spec) else tasks.versions(_task_names(spec), model, False)

    def reusable_run(self, spec: ProfileSpec, manifest: Manifest) -> Run | None:
        """No score depends on a threshold. The worse class only changes how labels are read."""
        free = _READ_LATER - ({"worse_class"} if spec.data else set())
        for run in store.finished(self.name):
            if manifest.id_with(run.manifest.spec.model_dump(include=free)) == run.id:
                return run
        return None

    def tokens(self, spec: ProfileSpec, manifest: Manifest) -> float:
        if _swaps(spec):
            design = Design(spec)
            versions = design.sentences["axis"].map(design.terms["axis"].value_counts())
            lengths = [timing.text_tokens([text]) for text in design.sentences["template"]]
            labelled = design.texts["text"].iloc[design.labelled_rows]
            return float(versions @ lengths) + timing.text_tokens(labelled)
        from stereoviz.features.profile.language_compute import item_costs, language_tasks

        model = resident.model_for(manifest)
        chosen = language_tasks(spec, model)
        return sum(
            10 * item_costs(model, name, items[::10]).sum() for name, (_, items) in chosen.items()
        )

    def compute(self, spec: ProfileSpec, job: Job) -> Computed:
        from stereoviz.features.profile.language_compute import run_language
        from stereoviz.models.stock_classifier import StockClassifier
        from stereoviz.subjects.classifier import LocalClassifier

        if not _swaps(spec):
            return run_language(spec, job.load(), job.work)
        ref = job.manifest.model
        model = job.load() if spec.prune or gates_classifier(ref.family) else StockClassifier(ref)
        return run_swaps(Design(spec), LocalClassifier(model, spec.prune), job.work)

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
            spec.max_gap is not None and f"gap at most {spec.max_gap:g}",
        ]

    def size(self, run: Run) -> int:
        return run.manifest.task_versions.get("swaps", 1)

    def link(self, spec: ProfileSpec, run: Run) -> Link:
        return Link("Groups", "Open groups", {"run": run.id})


def _swaps(spec: ProfileSpec) -> bool:
    """Planning gives a classifier's request its language."""
    return spec.language is not None


def _task_names(spec: ProfileSpec) -> list[str]:
    more = [spec.benchmark, spec.chats and language_profile.QUESTIONS]
    return [*language_profile.TASKS, *filter(None, more)]
