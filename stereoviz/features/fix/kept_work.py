"""A fix's fits and scores, kept in its run so that another tolerance repeats none of them."""

from collections.abc import Callable

from stereoviz.features.kind import runs_differing_in
from stereoviz.runs.files import Arrays, prefixed, within
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.store import WEIGHTS

TOLERANCES = ("max_accuracy_drop", "max_lms_drop", "max_perplexity_rise", "max_facts_loss")
_MEMBER = "work"  # among the weights, which browsing does not read and visitors do not get


class KeptWork:
    def __init__(self, manifest: Manifest) -> None:
        self.earlier: Arrays = {}
        for run in runs_differing_in(set(TOLERANCES), manifest):
            self.earlier |= {} if WEIGHTS in run.withheld else run.weights(_MEMBER)
        self._used: Arrays = {}

    def get(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        found = within(name, self.earlier) or compute()
        self._used |= prefixed(name, found)
        return found

    def arrays(self) -> Arrays:
        return prefixed(f"{WEIGHTS}/{_MEMBER}", self._used)
