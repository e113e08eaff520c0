"""The `score` and `transfer` runs, and what every run on a benchmark shares."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from stereoviz.data.classes import Classes
from stereoviz.errors import UserError
from stereoviz.evaluation import controls, tasks
from stereoviz.features.kind import Computed, Kind, Link
from stereoviz.features.scoring import remote
from stereoviz.features.scoring.answers_view import AnswersView
from stereoviz.features.scoring.result import ScoreResult, TransferResult
from stereoviz.features.scoring.view import ScoreView, TransferView
from stereoviz.models import resident
from stereoviz.models.families import FAMILIES
from stereoviz.models.job import Job
from stereoviz.present.wording import pruned_or_full
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef, digest
from stereoviz.runs.result import Result
from stereoviz.runs.specs import BenchmarkSpec, ScoreSpec, Split, TransferSpec, flag
from stereoviz.runs.store import Run

B = TypeVar("B", bound=BenchmarkSpec)
_SAMPLED_ITEMS = 60


class OnBenchmarks(Kind[B]):
    def checked(self, spec: B, model: ModelRef) -> B:
        if "swaps" in spec.task_names:
            Classes.of(model).require_one_outcome(model.name)
        follows = any(tasks.named(name).follows_context for name in spec.task_names)
        if spec.corrected and (FAMILIES[model.family].objective == "masked" or not follows):
            raise UserError(
                "--corrected applies only to stereoset-inter, on T5 and causal models. "
                "Leave it out."
            )
        return spec

    def tasks_of(self, spec: B) -> Sequence[str]:
        """All that the run scores, with any that the request does not name."""
        return spec.task_names

    def data_hash(self, spec: B) -> str:
        named = list(map(tasks.named, self.tasks_of(spec)))
        # Earlier releases drew a capped sample from all domains at once: other items.
        stratified = ["stratified" for task in named if spec.max_items and task.stratifies]
        return digest([task.fingerprint for task in named] + [*stratified])

    def task_versions(self, spec: B, model: ModelRef | None) -> dict[str, int]:
        return tasks.versions(self.tasks_of(spec), model, spec.corrected) if model else {}

    def pass_tokens(
        self, spec: B, manifest: Manifest, benchmark: str, split: Split, domain: str | None = None
    ) -> float:
        """This loads the model, and so also refuses one that has no trained head."""
        from stereoviz.evaluation.scorer import Scorer
        from stereoviz.evaluation.screening import screened

        task, model = tasks.named(benchmark), resident.model_for(manifest)
        items, _ = screened(model, task, task.items(split, domain, spec.max_items))
        scorer = Scorer(model, benchmark, items, spec.corrected)
        sampled = range(0, len(items), max(1, len(items) // _SAMPLED_ITEMS))
        return len(items) * float(np.mean([scorer.cost(item) for item in sampled]))

    def titled(self, spec: B, *own: object) -> Iterable[object]:
        return [
            ", ".join(tasks.named(name).title for name in spec.task_names),
            *own,
            spec.head_from and f"output heads from {spec.head_from}",
            spec.corrected and "corrected",
            spec.precision,
            spec.max_items and f"at most {spec.max_items} items",
        ]


class Score(OnBenchmarks[ScoreSpec]):
    """Score a model on a stereotype benchmark, with any heads pruned."""

    spec, result, view = ScoreSpec, ScoreResult, ScoreView

    def __init__(self, with_controls: bool = True) -> None:
        """Controls take longer than the items themselves, which the slider cannot wait for."""
        self._with_controls = with_controls

    def view_of(self, result: Result) -> ScoreView:
        assert isinstance(result, ScoreResult)
        return (AnswersView if result.sheet.task.reads == "answers" else ScoreView)(result)

    def for_subject(self, subject: SubjectRef, head_source: ModelRef | None) -> Kind[ScoreSpec]:
        return remote.RemoteScore() if subject.address else self

    def checked(self, spec: ScoreSpec, model: ModelRef) -> ScoreSpec:
        for option in ("max_tokens", "extra_body"):
            if getattr(spec, option):
                raise UserError(
                    f"{flag(option)} is sent to a server. Give --address, or leave it out."
                )
        tidy = spec.model_copy(update={"prune": model.shape.canonical(spec.prune)})
        return super().checked(remote.with_domain(tidy), model)

    def link(self, spec: ScoreSpec, run: Run) -> Link | None:
        asks = tasks.named(spec.benchmark).reads == "answers"
        return Link("Chat", "Open answers", {"view": "bbq", "run": run.id}) if asks else None

    def tokens(self, spec: ScoreSpec, manifest: Manifest) -> float:
        passes = {"swaps": 2, controls.OF: 1 + controls.PASSES}.get(spec.benchmark, 1)
        return passes * self.pass_tokens(spec, manifest, spec.benchmark, spec.split, spec.domain)

    def task_versions(self, spec: ScoreSpec, model: ModelRef | None) -> dict[str, int]:
        own = {"all terms": 1} if spec.benchmark == "swaps" else {}
        if model and spec.benchmark == controls.OF and self._with_controls:
            own[controls.NAME] = tasks.named(controls.NAME).version_for(model)
        return super().task_versions(spec, model) | own

    def compute(self, spec: ScoreSpec, job: Job) -> Computed:
        from stereoviz.features.scoring.compute import run_score

        return run_score(spec, job.manifest, job.load(), job.work), {}

    def title(self, spec: ScoreSpec) -> Iterable[object]:
        half = spec.split != "all" and f"{spec.split} half"
        whose = not spec.address and pruned_or_full(spec.prune)
        return self.titled(spec, half, spec.domain, whose)


class Transfer(OnBenchmarks[TransferSpec]):
    """Compare the full and the pruned model on items that no mask was chosen on."""

    spec, result, view = TransferSpec, TransferResult, TransferView

    def checked(self, spec: TransferSpec, model: ModelRef) -> TransferSpec:
        built_in = [name for name in tasks.TASKS if name in spec.benchmarks]
        tidy = {
            "prune": model.shape.canonical(spec.prune),
            "benchmarks": (*built_in, *sorted(set(spec.benchmarks) - set(built_in))),
        }
        return super().checked(spec.model_copy(update=tidy), model)

    def tokens(self, spec: TransferSpec, manifest: Manifest) -> float:
        return 2 * sum(
            self.pass_tokens(spec, manifest, name, tasks.named(name).unseen_split)
            for name in spec.benchmarks
        )

    def compute(self, spec: TransferSpec, job: Job) -> Computed:
        from stereoviz.features.scoring.compute import run_transfer

        return run_transfer(spec, job.manifest, job.load(), job.work), {}

    def title(self, spec: TransferSpec) -> Iterable[object]:
        return self.titled(spec, pruned_or_full(spec.prune))
