"""Which curves and trims the Pruning page offers, and which of them belong together."""

from collections.abc import Sequence

from stereoviz.features.fix.trim_curve import has_curve
from stereoviz.features.pruning import spacing
from stereoviz.runs.specs import PruneSpec
from stereoviz.runs.store import Run

_RANKINGS = {
    spacing.GUARDED: "Guarded",
    "probe": "Shapley, as in the paper",
    "attribute": "Its own preference",
    "icat": "For icat",
    "gap": "For the bias",
    "random": "Random",
}


def offered(curves: Sequence[Run], fixes: Sequence[Run]) -> list[Run]:
    """Each model's runs together, with those first that are likeliest to be worth using."""
    runs = [*curves, *filter(has_curve, fixes)]
    models = list(dict.fromkeys(map(_weights, runs)))

    def place(run: Run) -> tuple[int, bool, bool]:
        is_recommended = run.manifest.details.get("verdict") == "recommended"
        return models.index(_weights(run)), not is_recommended, _ranking(run) != spacing.GUARDED

    return sorted(runs, key=place)


def _weights(run: Run) -> str:
    return run.manifest.model.revision


def _ranking(run: Run) -> str | None:
    spec = run.manifest.spec
    return spec.ranking.partition("-")[0] if isinstance(spec, PruneSpec) else None


def _task(run: Run) -> str | None:
    spec = run.manifest.spec
    return spec.benchmark if isinstance(spec, PruneSpec) else None


def of_each_kind(run: Run, runs: Sequence[Run]) -> dict[str, Run]:
    """Return the same model's first curve and first trim. The run stands for its own kind."""
    own = [other for other in runs if _weights(other) == _weights(run)]
    return {other.kind: other for other in [*reversed(own), run]}


def rankings(run: Run, runs: Sequence[Run]) -> dict[str, str]:
    """Return a title by run id, for each order of this curve's model and task."""
    own = {
        _ranking(other): other.id
        for other in [*reversed(runs), run]
        if _weights(other) == _weights(run) and _task(other) == _task(run)
    }
    return {own[name]: title for name, title in _RANKINGS.items() if name in own}
