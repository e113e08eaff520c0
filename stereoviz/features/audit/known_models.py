"""The models that have runs, each under one name, and what can be run on each."""

import os
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from stereoviz.features.kind import model_title
from stereoviz.models import timing
from stereoviz.models.families import FAMILIES
from stereoviz.runs import specs, store
from stereoviz.runs.manifest import ModelRef, SubjectRef
from stereoviz.runs.specs import Spec
from stereoviz.runs.store import Run

DEFAULT = "bert-base-uncased"
_NOT_ABOUT_THEIR_MODEL = ("detect", "behaviour", "sentiment")
_WEIGHTS_OF_BERT = 85e6
# Of one core, for a model of BERT's size. They are rounded from the shipped runs.
_USUAL_SECONDS = {
    "language model": {
        "profile": 1000,
        "associations": 70,
        "attribute": 400,
        "prune": 1200,
        "fix": 1700,
    },
    "classifier": {"profile": 180, "attribute": 1200, "prune": 400, "fix": 3000},
    "embedding model": {"profile": 600, "attribute": 2000, "prune": 1000, "fix": 3000},
    "reranker": {"profile": 1400},
}
_MOST_USEFUL_CORES = 4


@dataclass(frozen=True)
class KnownModel:
    key: str  # in a page's address
    ref: SubjectRef
    runs: list[Run]  # the newest first, with those that are unfinished

    @property
    def title(self) -> str:
        return str(model_title(self.key))

    @property
    def name(self) -> str:
        """What a request calls it."""
        return self.ref.fix or self.ref.name

    @property
    def sort(self) -> str:
        ref = self.ref
        if ref.sort != "checkpoint":
            titles = {"function": "Python function", "predictions": "file of predictions"}
            return titles.get(ref.sort, "model at an address" if ref.address else "chat model")
        if ref.ranks:
            return "embedding model" if ref.ranks == "embedding" else "reranker"
        return "classifier" if ref.classes else "language model"

    def takes(self, kind: str) -> bool:
        """Whether this kind of run applies to it."""
        ref = self.ref
        if kind == "profile":
            return True
        if not isinstance(ref, ModelRef) or (ref.classes and not FAMILIES[ref.family].classifies):
            return False
        return kind == "probe" or (
            kind in _USUAL_SECONDS.get(self.sort, ()) and not (kind == "fix" and ref.fix)
        )

    def usual_request(self, kind: str) -> Spec | None:
        """The run that one button starts, or None if the user must say more."""
        ref = self.ref
        if not self.takes(kind) or kind not in _USUAL_SECONDS.get(self.sort, ()):
            return None
        options: dict[str, Any] = {"model": self.name}
        if ref.worse and kind != "associations":
            options["worse_class"] = ",".join(ref.worse)
        if kind == "prune":
            tasks = {"classifier": "swaps", "embedding model": "hiring"}
            options["benchmark"] = tasks.get(self.sort, "stereoset-intra")
        if kind == "fix" and self.sort == "language model":
            options["method"] = "trim"
        return specs.SPECS[kind](**options)

    def usual_seconds(self, kind: str) -> float:
        """A rough figure, which needs no model to be loaded."""
        cores = min(os.cpu_count() or 1, _MOST_USEFUL_CORES)
        size = self.ref.stack_weights / _WEIGHTS_OF_BERT
        return timing.STARTUP_SECONDS + _USUAL_SECONDS[self.sort][kind] * size / cores**0.7


def identity(run: Run) -> str | None:
    """Equal for runs on the same weights, or on the same server's model."""
    ref = run.manifest.weights or run.manifest.headless
    if ref is None or run.kind in _NOT_ABOUT_THEIR_MODEL:
        return None
    return ref.revision or f"{ref.name} {ref.address}"


def known() -> dict[str, KnownModel]:
    """By key: the user's own, the newest first, and then the shipped ones by name."""
    by_identity = defaultdict(list)
    for run in store.scan()[0]:
        if own := identity(run):
            by_identity[own].append(run)
    found: dict[str, KnownModel] = {}
    # A shipped model keeps its name. Of the user's namesakes, the newest has it.
    for runs in sorted(by_identity.values(), key=lambda own: not any(r.shipped for r in own)):
        ref, named = _telling_ref(runs), next((r for r in runs if r.shipped), runs[0])
        key = ref.fix or named.manifest.subject.name + (f" at {ref.address}" if ref.address else "")
        key += f" ({ref.revision[-6:]})" if key in found else ""
        found[key] = KnownModel(key, ref, runs)

    def place(model: KnownModel) -> tuple[bool, bool, str]:
        is_shipped = any(run.shipped for run in model.runs)
        return is_shipped, is_shipped and model.key != DEFAULT, model.title.casefold() * is_shipped

    return {model.key: model for model in sorted(found.values(), key=place)}


def _telling_ref(runs: list[Run]) -> SubjectRef:
    """A profile knows best what it is. A local chat model is still a checkpoint."""
    refs = [run.manifest.subject for run in sorted(runs, key=lambda run: run.kind != "profile")]
    ref = refs[0]
    if ref.sort == "chat":
        return ref.model_copy(
            update={"sort": "checkpoint", "classes": (), "worse": (), "gives_amounts": False}
        )
    return ref
