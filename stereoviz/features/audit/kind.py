"""The `audit` run: it makes its parts in turn, each a run that resumes on its own."""

from collections.abc import Iterable
from functools import partial

from stereoviz.data import corpora
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features.audit import audit_presets
from stereoviz.features.audit.audit_plan import AuditPlan
from stereoviz.features.audit.result import AuditResult
from stereoviz.features.audit.view import AuditView
from stereoviz.features.downstream.kind import positive_class
from stereoviz.features.kind import Computed, Kind, Link, require_same_shape
from stereoviz.models import checkpoints, resident
from stereoviz.models.job import Job
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef
from stereoviz.runs.specs import TRANSFER_BENCHMARKS, AuditSpec
from stereoviz.runs.store import Run


class Audit(Kind[AuditSpec]):
    """Say if a model is biased, against whom and what fixes it, in one report. It resumes."""

    spec, result, view = AuditSpec, AuditResult, AuditView

    def plan_on(
        self, spec: AuditSpec, subject: SubjectRef, head_source: ModelRef | None = None
    ) -> Manifest:
        model = checkpoints.with_heads(subject)
        if head_source:
            require_same_shape(model, head_source)
            if head_source.family != model.family or head_source.vocabulary > model.vocabulary:
                raise UserError(
                    f"{head_source.name} differs from {model.name} in family or vocabulary. Give "
                    "the model that it was tuned from as its base, or none."
                )
        if spec.positive_class:
            positive_class(model, spec.data, spec.positive_class)
        spec = spec.model_copy(update={"data": audit_presets.capped(spec.data, spec.preset)})
        return super().plan_on(spec, model, head_source)

    def data_hash(self, spec: AuditSpec) -> str:
        # A copy's name also covers its language and its groups, which an audit uses.
        return spec.data if corpora.is_own(spec.data) else super().data_hash(spec)

    def task_versions(self, spec: AuditSpec, model: ModelRef | None) -> dict[str, int]:
        assert model
        versions = tasks.versions(filter(None, [*TRANSFER_BENCHMARKS, spec.benchmark]), model)
        # Earlier audits lack the model's profile, or guessed a class, and so answer no request.
        return versions | {"groups": 2 if model.classes else 1}

    def tokens(self, spec: AuditSpec, manifest: Manifest) -> float:
        return 0  # it has none of its own

    def seconds(self, spec: AuditSpec, manifest: Manifest) -> float:
        return sum(AuditPlan(manifest).seconds().values())

    def may_end_early(self, spec: AuditSpec) -> bool:
        return spec.preset == "thorough"

    def compute(self, spec: AuditSpec, job: Job) -> Computed:
        job.work.begin("Checking the model")
        audit = AuditPlan(job.manifest)
        seconds, notes = audit.seconds(), audit.notes
        resident.release()  # each part loads its own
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
        return {}, {"runs": {role: run.id for role, run in done.items()}, "notes": notes}

    def title(self, spec: AuditSpec) -> Iterable[object]:
        return [
            corpora.describe(spec.data).title,
            f"{spec.preset} audit",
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
        if not (beside and run.done and "probe" in run.parts and "notes" in run.manifest.details):
            raise ValueError("the audit lacks a part")
