"""Shipped runs that a larger one has replaced. They stay reachable by id, since links name them."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from stereoviz.runs import store
from stereoviz.runs.files import read_arrays
from stereoviz.runs.manifest import digest
from stereoviz.runs.store import Run

# By kind: the options that decide only how large a run is, and the array that tells its size.
_SIZES = {
    "probe": ({"samples", "stability", "budget"}, "samples"),
    "prune": ({"max_items"}, "/report/rows"),
}


def _size(run: Run) -> int:
    ending = _SIZES[run.kind][1]
    [array] = read_arrays(run.result_file(), lambda name: name.endswith(ending)).values()
    return len(array) if array.ndim else int(array)


@lru_cache(maxsize=1)
def _replacements(_shipped_folder: Path) -> dict[str, str]:
    alike = defaultdict(list)
    for run in store.finished():
        if run.shipped and run.kind in _SIZES:
            settings = run.manifest.spec.model_dump(exclude=_SIZES[run.kind][0])
            alike[digest([settings, run.manifest.model.revision])].append(run)
    largest = {run.id: max(runs, key=_size).id for runs in alike.values() for run in runs}
    return {old: new for old, new in largest.items() if old != new}


def replacement(run: Run) -> str | None:
    return _replacements(store.shipped_runs()).get(run.id)


def current(runs: list[Run], *asked: str | None) -> list[Run]:
    """Without the replaced ones, unless one is asked for by its id."""
    return [run for run in runs if run.id in asked or not replacement(run)]
