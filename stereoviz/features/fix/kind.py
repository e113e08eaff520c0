"""The `fix` run."""

from collections.abc import Iterable
from typing import Any

from stereoviz.data import fix_training_data, user_tables
from stereoviz.data.classes import Classes
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features.fix import classifier_texts
from stereoviz.features.fix.kept_work import TOLERANCES, KeptWork, earlier_runs
from stereoviz.features.fix.methods import FIXES, applicable, rounds
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.view import FixView
from stereoviz.features.kind import Computed, Kind, Link
from stereoviz.features.profile import inputs
from stereoviz.models.families import FAMILIES
from stereoviz.models.job import Job
from stereoviz.present.wording import pruned_or_full
from stereoviz.runs.manifest import Manifest, ModelRef, digest
from stereoviz.runs.specs import DEFAULT_SEED, FixSpec, ProfileSpec, flag
from stereoviz.runs.store import Run
from stereoviz.subjects.ranker import require_embedding

_FOR_CLASSIFIERS = ("data", "axes")
_TASKS = ("winogender", "crows", "stereoset-intra", "facts", "wikitext")
# Roughly, for one state of a model.
_SELECT_TOKENS, _REPORT_TOKENS, _QUESTION_TOKENS = 10_000, 75_000, 60_000
_CONTROL_TOKENS, _TRIM_TOKENS = 20_000, 120_000  # more for a language model
_CURVE_TOKENS = 150_000
_REAL_TEXT_TOKENS = 50_000  # more for a classifier
_RANKER_TOKENS = 400_000  # for all states of an embedding model
_OUTPUT_LAYER = 1.4  # a decoder predicts every token


class FixKind(Kind[FixSpec]):
    """Try to remove a model's bias, and test on unseen items what that gains and costs."""

    spec, result, view = FixSpec, FixResult, FixView
    version = 2

    def checked(self, spec: FixSpec, model: ModelRef) -> FixSpec:
        if model.fix:
            raise UserError(f"{spec.model} is already a fix. Export it, and fix that folder.")
        require_embedding(model)
        for option in () if model.classes else _FOR_CLASSIFIERS:
            if getattr(spec, option):
                sort = "an embedding model" if model.ranks else "a language model"
                raise UserError(f"{model.name} is {sort}, so leave out {flag(option)}.")
        if spec.prune and spec.method not in (None, "prune"):
            raise UserError("--prune tests that mask as it is. Leave out --method.")
        axes, known = (
            sorted(set(map(inputs.axis_key, spec.axes))),
            list(fix_training_data.listed_terms()),
        )
        if unknown := [axis for axis in axes if axis not in known]:
            raise UserError(
                f"There is no axis {unknown[0]!r}. Give --axes some of {quoted(known)}."
            )
        changes: dict[str, Any] = dict.fromkeys(inputs.READING_OPTIONS)
        changes |= {"axes": tuple(axes), "prune": model.shape.canonical(spec.prune)}
        changes["method"] = "prune" if spec.prune else spec.method
        if spec.data and spec.data != inputs.SST2 and not user_tables.is_name(spec.data):
            reading = ProfileSpec(**spec.model_dump(include={"model", *inputs.READING_OPTIONS}))
            changes["data"] = inputs.texts(spec.data, reading)
        spec = spec.model_copy(update=changes)
        applicable(spec, model)
        if spec.data:
            Classes.of(model).truth(classifier_texts.read(spec.data)["label"])
        return spec

    def data_hash(self, spec: FixSpec) -> str:
        fitted = [
            fix_training_data.fitted_terms(),
            fix_training_data.unseen_terms(),
            fix_training_data.language(),
        ]
        return digest(
            [
                *fitted,
                fix_training_data.templates(False),
                fix_training_data.templates(True),
                spec.data,
            ]
        )

    def task_versions(self, spec: FixSpec, model: ModelRef | None) -> dict[str, int]:
        assert model
        if model.ranks:
            return tasks.versions(["hiring"], model)
        trims = {"trim": 2} if FIXES["trim"] in applicable(spec, model) else {}
        if model.classes:
            is_as_ever = Classes.of(model).is_plain_scale and spec.data in (None, inputs.SST2)
            return {"real text": 1} | ({} if is_as_ever else {"classes": 2})
        return trims | tasks.versions([*_TASKS, "bbq"] if model.chat_template else _TASKS, model)

    def tokens(self, spec: FixSpec, manifest: Manifest) -> float:
        if spec.method != "all" and earlier_runs(manifest):
            return 2 * _REPORT_TOKENS  # another strength may win, or a trim's curve be missing
        model = manifest.model
        methods = rounds(spec, model)[0]
        if model.ranks:
            return _RANKER_TOKENS + sum(fix.tokens(spec) for fix in methods)
        states = 1 + sum(1 if spec.prune else len(fix.strengths) for fix in methods)
        total = (
            sum(fix.tokens(spec) for fix in methods) + states * _SELECT_TOKENS + 2 * _REPORT_TOKENS
        )
        if model.classes:
            total += 2 * _REAL_TEXT_TOKENS + states * _REAL_TEXT_TOKENS / 6
        else:
            total += 2 * (_TRIM_TOKENS if FIXES["trim"] in methods else _CONTROL_TOKENS)
            total += _CURVE_TOKENS if spec.method in ("trim", "all") else 0
        total += 2 * _QUESTION_TOKENS if model.chat_template and not model.classes else 0
        predicts = FAMILIES[model.family].objective == "causal" and not model.classes
        return total * (_OUTPUT_LAYER if predicts else 1)

    def compute(self, spec: FixSpec, job: Job) -> Computed:
        from stereoviz.features.fix.compute import run_fix

        return run_fix(spec, job.load(), job.work, KeptWork(job.manifest))

    def title(self, spec: FixSpec) -> Iterable[object]:
        changed = [
            name for name in TOLERANCES if getattr(spec, name) != FixSpec.model_fields[name].default
        ]
        return [
            f"scorecard of {pruned_or_full(spec.prune)}" if spec.prune else "fix",
            spec.method in FIXES and not spec.prune and f"by {FIXES[str(spec.method)].title}",
            spec.method == "all" and "by every method",
            ", ".join(spec.axes),
            spec.worse_class and f"worse: {spec.worse_class}",
            spec.problem_type,
            spec.data and inputs.title_of(spec.data),
            *(f"{flag(name)} {getattr(spec, name):g}" for name in changed),
            spec.steps and f"{spec.steps} steps",
            spec.max_items and f"at most {spec.max_items} items",
            spec.seed != DEFAULT_SEED and f"seed {spec.seed}",
        ]

    def link(self, spec: FixSpec, run: Run) -> Link:
        return Link("Fix", "Open fix", {"run": run.id})
