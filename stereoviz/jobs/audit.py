"""The `audit` run: it makes its parts in turn, each a run that resumes on its own."""

from functools import partial
from typing import Any

from stereoviz.jobs import estimate, resident
from stereoviz.jobs.audit_plan import AuditPlan
from stereoviz.jobs.execute import run_in_foreground
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.store import Run
from stereoviz.runs.workspace import Workspace


def run_audit(manifest: Manifest, work: Workspace, scheduler: str | None) -> dict[str, Any]:
    """The details for its manifest."""
    work.begin("Checking the model")
    audit = AuditPlan(manifest)
    seconds, notes = estimate.audit_seconds(audit), audit.notes
    resident.release()  # each part loads its own
    work.expect(sum(seconds.values()))
    done: dict[str, Run] = {}
    for number, step in enumerate(audit.steps(), start=1):
        planned = step.plan(done)
        if isinstance(planned, str):
            notes.append(planned)
        else:
            compute = partial(run_in_foreground, planned, scheduler=scheduler)
            stage = f"{step.title} (step {number} of {len(seconds)})"
            done[step.role] = work.delegate(stage, seconds[step.role], compute)
    return {"runs": {role: run.id for role, run in done.items()}, "notes": notes}
