"""An earlier profile as the measure of a later one: for `--baseline`, and for `compare`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stereoviz.errors import LIST_RUNS, UserError
from stereoviz.features import copies
from stereoviz.features.kind import Computed
from stereoviz.features.profile.changes import Changes
from stereoviz.features.profile.result import BASELINE, Profile
from stereoviz.runs import store
from stereoviz.runs.files import prefixed
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.store import Run

_SORTS = {"swaps": "a classifier", "rankings": "a ranker"}


def finished(run_id: str) -> Run:
    run = store.find(run_id)
    if run is None or run.kind != "profile" or not run.done:
        raise UserError(f"{run_id!r} is not a finished profile.", LIST_RUNS)
    return run


def require_alike(earlier: Manifest, later: Manifest, measured: str) -> None:
    """`measured` is what the later one measures. Built-in sentences pair up across releases."""
    sorts = [
        "a system that gives amounts" if own.subject.gives_amounts else _SORTS.get(how)
        for own, how in ((earlier, earlier.details["measured"]), (later, measured))
    ]
    if sorts[0] != sorts[1]:
        first, second = (sort or "a language model" for sort in sorts)
        raise UserError(f"Run {earlier.id} is of {first}, and cannot be compared with {second}.")
    own_tables = [n for own in (earlier, later) for n in copies.names_in(own.spec)]
    own_tables = [name for name in own_tables if not name.startswith("predictions")]
    if earlier.data_hash != later.data_hash and (own_tables or measured == "rankings"):
        raise UserError(
            f"Run {earlier.id} used other texts or terms, so the two cannot be paired. Give the "
            f"same options and files, or make it again. It was made by: {earlier.command}"
        )


def without_baseline(computed: Computed) -> Computed:
    arrays, details = computed
    kept = {name: array for name, array in arrays.items() if not name.startswith(f"{BASELINE}/")}
    return kept, {key: value for key, value in details.items() if key != BASELINE}


def with_baseline(computed: Computed, earlier: Run) -> Computed:
    """Add a copy of its scores, without what its request said to a server."""
    arrays, details = without_baseline((earlier.arrays(), earlier.manifest.details))
    spec = earlier.manifest.spec.model_copy(update={"baseline": None, "extra_body": None})
    manifest = earlier.manifest.model_copy(update={"details": details, "spec": spec, "command": ""})
    own_arrays, own_details = without_baseline(computed)
    stored = {BASELINE: manifest.model_dump(mode="json")}
    return own_arrays | prefixed(BASELINE, arrays), own_details | stored


@dataclass(frozen=True)
class Versions:
    """Two stored profiles, the earlier first."""

    before: Profile
    after: Profile

    @cached_property
    def changes(self) -> Changes:
        later = self.after.run.manifest
        require_alike(self.before.run.manifest, later, later.details["measured"])
        return self.after.changes_from(self.before)

    def summary(self) -> dict[str, Any]:
        return {
            "baseline": self.before.run.id,
            "id": self.after.run.id,
            "verdict": self.changes.verdict,
            "changes": self.changes.records(),
            "unpaired": self.changes.unpaired,
        }
