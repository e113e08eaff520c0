"""Finding probe runs, and how they relate: which fill a grid, compare, or repeat another."""

from collections.abc import Sequence

from stereoviz.attribution.head_values import HeadValues
from stereoviz.errors import LIST_RUNS, UserError
from stereoviz.runs import store
from stereoviz.runs.specs import AblateSpec, ProbeSpec, VerifySpec
from stereoviz.runs.store import Run

TOP_HEADS = 5
PAPER_SEEDS = (42, 2022, 2023)


def grid(runs: Sequence[Run]) -> dict[tuple[str, str | None], dict[str, Run]]:
    """Index the runs by weights and trained part, then by data set. The first run wins."""
    rows: dict[tuple[str, str | None], dict[str, Run]] = {}
    for run in runs:
        spec = probe_spec(run)
        rows.setdefault((run.manifest.model.revision, spec.train), {}).setdefault(spec.data, run)
    return rows


def _same_weights(one: Run, other: Run) -> bool:
    return one.manifest.model.revision == other.manifest.model.revision


def comparable(run: Run, runs: Sequence[Run]) -> list[Run]:
    """Runs that rank the same grid of heads, those of the same weights first."""
    shape = run.manifest.ranked_shape
    others = (other for other in runs if other.id != run.id)
    alike = [other for other in others if other.manifest.ranked_shape.same_grid(shape)]
    return sorted(alike, key=lambda other: (not _same_weights(run, other), is_repeat(run, other)))


def is_repeat(run: Run, other: Run) -> bool:
    """Whether `other` is the same probe, with other draws or on another number of texts."""
    return (
        other.id != run.id
        and _same_weights(run, other)
        and run.manifest.data_hash == other.manifest.data_hash
        and probe_spec(run).train == probe_spec(other).train
    )


def shares_draws(run: Run, other: Run) -> bool:
    """Whether a repeat begins with the very same samples, and so with the same noise."""
    one, two = probe_spec(run), probe_spec(other)
    return is_repeat(run, other) and (one.seed, one.estimator) == (two.seed, two.estimator)


def ablation(run: Run, ranking: Run) -> Run | None:
    """Find the `ablate` run, finished or not, that removes this run's heads by `ranking`."""
    for found in store.scan("ablate")[0]:
        spec = found.manifest.spec
        if isinstance(spec, AblateSpec) and (spec.run, spec.ranking) == (run.id, ranking.id):
            return found
    return None


def verifications(run: Run) -> list[Run]:
    """Return a probe run's `verify` runs, finished or not, the newest first."""
    return [
        found
        for found in store.scan("verify")[0]
        if isinstance(spec := found.manifest.spec, VerifySpec) and spec.run == run.id
    ]


def probe_spec(run: Run) -> ProbeSpec:
    assert isinstance(run.manifest.spec, ProbeSpec)
    return run.manifest.spec


def finished_probe(run_id: str) -> Run:
    run = store.find(run_id)
    if run is None or run.kind != "probe" or not run.done:
        raise UserError(f"{run_id!r} is not a finished probe run.", LIST_RUNS)
    return run


def is_frozen_probe(run: Run) -> bool:
    return run.kind == "probe" and probe_spec(run).train is None


def frozen_probe(run_id: str) -> Run:
    """Return a finished probe run that trained no weights, and so can read new texts."""
    run = finished_probe(run_id)
    if not is_frozen_probe(run):
        raise UserError(
            f"Run {run_id} trained its model, and those weights are not stored. "
            "Name a probe run that was made without --train."
        )
    return run


def top_heads(probe: Run) -> list[int]:
    values = HeadValues.read(probe.arrays(), probe.manifest.model.shape)
    return values.ranking[:TOP_HEADS].tolist()
