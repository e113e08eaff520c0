"""The `prune` run."""

from collections.abc import Iterable

from stereoviz.errors import CHECK_BY_TRANSFER, LIST_RUNS, UserError
from stereoviz.evaluation import controls, tasks
from stereoviz.features.attribute.result import require_rankable
from stereoviz.features.kind import Computed, Kind, Link, require_same_shape, runs_differing_in
from stereoviz.features.probe.kind import require_ranking
from stereoviz.features.pruning import spacing
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.pruning.spacing import gives_icat
from stereoviz.features.pruning.view import PruneView
from stereoviz.features.scoring.kind import OnBenchmarks
from stereoviz.models import checkpoints, model_check, timing
from stereoviz.models.job import Job
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.specs import DEFAULT_LMS_DROP, PruneSpec, Spec
from stereoviz.runs.store import Run

RANKINGS = {
    spacing.GUARDED: "guarded ranking",
    "icat": "icat ranking",
    "gap": "bias ranking",
    "random": "random control",
}


class Prune(OnBenchmarks[PruneSpec]):
    """Prune heads in a ranking's order: choose on one half of a task, report on the other."""

    spec, result, view = PruneSpec, PruneResult, PruneView
    sizing = frozenset({"max_items"})

    def checked(self, spec: PruneSpec, model: ModelRef) -> PruneSpec:
        task = tasks.named(spec.benchmark)
        require_rankable(task)
        if task.role != "bias":
            raise UserError(
                f"{task.title} measures no bias, so heads cannot be chosen on it.",
                CHECK_BY_TRANSFER,
            )
        # Only one task has the controls that a guarded ranking is fitted to.
        lacks_controls = spec.ranking == spacing.GUARDED and task.name != controls.OF
        if spec.ranking in spacing.GREEDY or lacks_controls:
            spec = spec.model_copy(update={"ranking": "icat" if gives_icat(task) else "gap"})
        elif spec.ranks_decoder:
            _require_attribution(spec.ranking, model)
        elif store.RUN_ID.fullmatch(spec.ranking):
            require_ranking(spec.ranking, model)
        elif spec.ranking not in RANKINGS:
            raise UserError(
                "--ranking must be guarded, icat, random or a finished probe run or attribute run, "
                f"not {spec.ranking!r}.",
                LIST_RUNS,
            )
        return super().checked(spec, model)

    def tasks_of(self, spec: PruneSpec) -> list[str]:
        return [spec.benchmark, *spacing.companions(spec)]

    def reusable_run(self, spec: PruneSpec, manifest: Manifest) -> Run | None:
        """No curve depends on the lms floor."""
        return next(runs_differing_in({"max_lms_drop"}, manifest), None)

    def tokens(self, spec: PruneSpec, manifest: Manifest) -> float:
        size = manifest.ranked_shape.size
        heads = model_check.heads_of(manifest.model, manifest.head_source)

        def of_a_pass(name: str) -> float:
            capped = spec.model_copy(update={"max_items": spacing.most_items(spec, name, "report")})
            return self.pass_tokens(capped, manifest, name, "report")

        beside = [name for name in spacing.companions(spec) if not tasks.named(name).refusal(heads)]
        points = len(spacing.curve_points(size, spec))
        own = spacing.passes(spec, size) * of_a_pass(spec.benchmark)
        if spec.ranking == spacing.GUARDED:
            own += spacing.guarded_steps(spec) * timing.TOKENS_A_STEP
        return own + points * sum(map(of_a_pass, beside))

    def compute(self, spec: PruneSpec, job: Job) -> Computed:
        from stereoviz.features.pruning.compute import run_prune

        return run_prune(spec, job.manifest, job.load(), job.work), {}

    def title(self, spec: PruneSpec) -> Iterable[object]:
        return self.titled(
            spec,
            RANKINGS.get(spec.ranking)
            or f"{'preference' if spec.ranks_decoder else 'Shapley'} ranking ({spec.ranking})",
            spec.max_lms_drop != DEFAULT_LMS_DROP and f"lms may drop {spec.max_lms_drop:g}",
        )

    def link(self, spec: PruneSpec, run: Run) -> Link:
        return Link("Pruning", "Open curves", {"run": run.id})

    def size(self, run: Run) -> int:
        """Of two on the same items, the one with a price is the larger."""
        curve = PruneResult.read(run)
        return len(curve.report.rows) + bool(curve.price_sheets())

    def as_option(self, run: Run) -> list[str]:
        """The heads with the best icat, or the least bias."""
        curve = PruneResult.read(run)
        if not (k := curve.best_k()):
            raise UserError(f"Pruning gains nothing in run {run.id}, so there is no mask to check.")
        return curve.heads(k)


def _require_attribution(run_id: str, model: ModelRef) -> None:
    run = store.find(run_id)
    if run is None or not run.done:
        raise UserError(f"{run_id!r} is not a finished run.", LIST_RUNS)
    require_same_shape(run.manifest.model, model)
    if run.manifest.model.shape != model.shape:
        raise UserError(f"Run {run_id} ranks a model with another decoder than {model.name}'s.")


def plan_check(kind: Kind, curve: Manifest, spec: Spec) -> Manifest:
    """Plan a check of a curve's mask: on its exact weights, or on a model of its shape."""
    assert spec.model_name
    if spec.model_name == curve.spec.model_name:
        return kind.plan_on(spec, curve.model, curve.head_source if spec.head_source_name else None)
    model = checkpoints.resolve(spec.model_name)
    require_same_shape(curve.model, model)
    return kind.plan_on(spec, model)
