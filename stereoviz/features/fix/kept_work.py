"""A fix's fits and scores, kept in its run so that a like request repeats none of them."""

from collections.abc import Callable

from stereoviz.features.fix.methods import usual
from stereoviz.features.kind import runs_differing_in
from stereoviz.runs.files import Arrays, prefixed, within
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import FixMethod, FixSpec
from stereoviz.runs.store import WEIGHTS, Run

TOLERANCES = ("max_accuracy_drop", "max_lms_drop", "max_perplexity_rise", "max_facts_loss")
_MEMBER = "work"  # among the weights, which browsing does not read and visitors do not get


def earlier_runs(manifest: Manifest) -> list[Run]:
    """Those that fitted the same first method, and scored it on the same items."""
    alike = {None, "all", usual(manifest.model)}
    free = {*TOLERANCES, "method"} if _method(manifest) in alike else set(TOLERANCES)
    return [
        run
        for run in runs_differing_in(free, manifest)
        if _method(run.manifest) in {*alike, _method(manifest)} and run.has_weights(_MEMBER)
    ]


def _method(manifest: Manifest) -> FixMethod | None:
    assert isinstance(manifest.spec, FixSpec)
    return manifest.spec.method


class KeptWork:
    def __init__(self, manifest: Manifest) -> None:
        self._earlier: Arrays = {}
        for run in earlier_runs(manifest):
            self._earlier |= run.weights(_MEMBER)
        self._used: Arrays = {}

    def get(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        found = within(name, self._earlier) or compute()
        self._used |= prefixed(name, found)
        return found

    def arrays(self) -> Arrays:
        return prefixed(f"{WEIGHTS}/{_MEMBER}", self._used)
