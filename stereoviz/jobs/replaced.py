"""Shipped runs that a larger or newer one has replaced. They still open, since links name them."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from stereoviz.features.abilities import Replaceable
from stereoviz.kinds import KINDS
from stereoviz.runs import store
from stereoviz.runs.manifest import digest
from stereoviz.runs.store import Run

NOTICE = "A larger or newer run has replaced this one. Its figures may differ."


@lru_cache(maxsize=len(KINDS))
def _replacements(_shipped_folder: Path, name: str) -> dict[str, str]:
    if not isinstance(kind := KINDS[name], Replaceable):
        return {}
    alike = defaultdict(list)
    for run in store.finished(name):
        if run.shipped:
            settings = run.manifest.spec.model_dump(exclude={*kind.sizing})
            subject = run.manifest.subject
            alike[digest([settings, subject.revision, subject.worse])].append(run)
    found: dict[str, str] = {}
    for runs in alike.values():
        if len(runs) > 1:
            *smaller, largest = sorted(runs, key=kind.size)
            found |= {run.id: largest.id for run in smaller}
    return found


def replacement(run: Run) -> str | None:
    return _replacements(store.shipped_runs(), run.kind).get(run.id) if run.shipped else None


def current(runs: list[Run], *asked: str | None) -> list[Run]:
    """Without the replaced ones, unless one is asked for by its id."""
    return [run for run in runs if run.id in asked or not replacement(run)]
