"""Finding the probe run that another run builds on."""

from stereoviz.errors import UserError
from stereoviz.runs import store
from stereoviz.runs.specs import ProbeSpec
from stereoviz.runs.store import Run


def probe_spec(run: Run) -> ProbeSpec:
    assert isinstance(run.manifest.spec, ProbeSpec)
    return run.manifest.spec


def finished_probe(run_id: str) -> Run:
    run = store.find(run_id)
    if run is None or run.kind != "probe" or not run.done:
        raise UserError(f"{run_id!r} is not a finished probe run. `stereoviz runs` lists the runs.")
    return run


def is_frozen_probe(run: Run) -> bool:
    return run.kind == "probe" and probe_spec(run).train is None


def frozen_probe(run_id: str) -> Run:
    """A probe that can read new texts."""
    run = finished_probe(run_id)
    if not is_frozen_probe(run):
        raise UserError(
            f"Run {run_id} trained its model, and those weights are not stored. "
            "Name a probe run that was made without --train."
        )
    return run
