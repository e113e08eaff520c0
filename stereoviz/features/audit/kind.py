"""The `audit` run: it makes its parts in turn, each a run that resumes on its own."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from stereoviz.data import corpora, user_tables
from stereoviz.data.classes import Classes
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features.audit import audit_presets
from stereoviz.features.audit.audit_plan import AuditPlan
from stereoviz.features.audit.result import AuditResult
from stereoviz.features.audit.view import AuditView
from stereoviz.features.downstream.kind import positive_class
from stereoviz.features.kind import Computed, Kind, Link, require_same_shape
from stereoviz.features.profile import inputs
from stereoviz.models import checkpoints, resident
from stereoviz.models.job import Job
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef, digest
from stereoviz.runs.specs import TRANSFER_BENCHMARKS, AuditSpec, Columns, ProfileSpec, flag
from stereoviz.runs.store import Run
from stereoviz.subjects import ranker, sorts

_FOR_A_PROBE = ("base", "positive", "positive_class", "max_rows")


def _own_texts(spec: AuditSpec, model: ModelRef) -> str:
    """Return the name of their copy."""
    if spec.data in corpora.BUILT_IN or not sorts.classifies(model):
        raise UserError(
            "--data takes a classifier's own texts. For texts labelled as stereotypes or not, "
            "give --probe-data."
        )
    if spec.data == inputs.SST2 or user_tables.is_name(str(spec.data)):
        return str(spec.data)
    options = {*inputs.READING_OPTIONS, *(() if spec.probe_data else ["group_column"])}
    return inputs.texts(str(spec.data), ProfileSpec(**spec.model_dump(include=options)))


class Audit(Kind[AuditSpec]):
    """Say if a model is biased, against whom and what fixes it, in one report. It resumes."""

    spec, result, view = AuditSpec, AuditResult, AuditView

    def plan_on(
        self, spec: AuditSpec, subject: SubjectRef, head_source: ModelRef | None = None
    ) -> Manifest:
        model = checkpoints.with_heads(subject)
        ranker.require_clear(model, spec, "use `profile --as ranker`", "give --worse-class")
        if head_source:
            require_same_shape(model, head_source)
            if head_source.family != model.family or head_source.vocabulary > model.vocabulary:
                raise UserError(
                    f"{head_source.name} differs from {model.name} in family or vocabulary. Give "
                    "the model that it was tuned from as its base, or none."
                )
        changes: dict[str, Any] = dict.fromkeys(Columns.model_fields)
        if spec.probe_data:
            changes["probe_data"] = audit_presets.capped(spec.probe_data, spec.preset)
            if spec.positive_class:
                positive_class(model, spec.probe_data, spec.positive_class)
        elif given := [option for option in _FOR_A_PROBE if getattr(spec, option)]:
            raise UserError(
                f"{flag(given[0])} is for the probe. Give --probe-data, or leave it out."
            )
        if spec.data:
            changes["data"] = _own_texts(spec, model)
        if not spec.probe_data:
            changes["language"] = spec.language and spec.language.lower()
        return super().plan_on(spec.model_copy(update=changes), model, head_source)

    def checked(self, spec: AuditSpec, model: ModelRef) -> AuditSpec:
        if spec.data:
            Classes.of(model).truth(inputs.read_texts(spec.data)["label"])  # before the wait
        return super().checked(spec, model) if spec.probe_data else spec

    def data_hash(self, spec: AuditSpec) -> str:
        # A copy's name also covers its language and its groups, which an audit uses.
        is_built_in = spec.probe_data and not corpora.is_own(spec.probe_data)
        return digest([spec.data, super().data_hash(spec) if is_built_in else spec.probe_data])

    def task_versions(self, spec: AuditSpec, model: ModelRef | None) -> dict[str, int]:
        assert model
        versions = tasks.versions(filter(None, [*TRANSFER_BENCHMARKS, spec.benchmark]), model)
        return versions | {"ranking settings": model.ranking_settings}

    def tokens(self, spec: AuditSpec, manifest: Manifest) -> float:
        return 0  # it has none of its own

    def seconds(self, spec: AuditSpec, manifest: Manifest) -> float:
        return sum(AuditPlan(manifest).seconds().values())

    def may_end_early(self, spec: AuditSpec) -> bool:
        return spec.preset == "thorough"

    def compute(self, spec: AuditSpec, job: Job) -> Computed:
        try:
            return self._make_parts(job)
        finally:
            resident.release()  # the parts shared it

    def _make_parts(self, job: Job) -> Computed:
        job.work.begin("Checking the model")
        audit = AuditPlan(job.manifest)
        seconds, notes = audit.seconds(), audit.notes
        job.work.expect(sum(seconds.values()))
        done: dict[str, Run] = {}
        for number, step in enumerate(audit.steps(), start=1):
            planned = step.plan(done)
            if isinstance(planned, str):
                notes.append(planned)
            else:
                stage = f"{step.title} (step {number} of {len(seconds)})"
                make = partial(job.make, planned)
                done[step.role] = job.work.delegate(stage, seconds[step.role], make)
        if not done:
            raise UserError(" ".join(["Nothing could be measured.", *notes]))
        return {}, {"runs": {role: run.id for role, run in done.items()}, "notes": notes}

    def title(self, spec: AuditSpec) -> Iterable[object]:
        return [
            f"{spec.preset} audit",
            spec.data and inputs.title_of(spec.data),
            spec.probe_data and f"probe on {corpora.describe(spec.probe_data).title}",
            spec.worse_class and f"worse: {spec.worse_class}",
            spec.base and f"base {spec.base}",
            spec.benchmark and tasks.named(spec.benchmark).title,
        ]

    def link(self, spec: AuditSpec, run: Run) -> Link:
        return Link("Audit", "Open audit", {"run": run.id})

    def check_whole(self, run: Run) -> None:
        """Its parts lie beside it, and are checked as runs of their own."""
        parts = run.parts.values()
        beside = all("audit" not in part and run.folder.with_name(part).is_dir() for part in parts)
        if not (beside and run.done and run.parts and "notes" in run.manifest.details):
            raise ValueError("the audit lacks a part")
