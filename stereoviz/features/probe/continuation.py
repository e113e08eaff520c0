"""Going on from a finished heatmap. Draws are seeded by their number, so none is made twice."""

from math import ceil
from typing import Any

from stereoviz.attribution.stopping import draws_needed
from stereoviz.features.probe import budget
from stereoviz.features.probe.related import probe_spec
from stereoviz.runs import store
from stereoviz.runs.files import read_arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import MAX_SAMPLES, ProbeSpec
from stereoviz.runs.store import Run

STOPPING = {"samples", "stability", "budget"}


def same_draws(manifest: Manifest, run: Run) -> bool:
    """Whether this probe run differs from the request only in when its sampling stops."""
    frozen = probe_spec(run).train is None  # trained weights are not stored
    return frozen and manifest.id_with(probe_spec(run).model_dump(include=STOPPING)) == run.id


def size_of(run: Run) -> tuple[int, int]:
    """A finished probe run's texts, and its samples of each."""
    arrays = read_arrays(run.result_file(), {"pairs", "samples"}.__contains__)
    return len(arrays["pairs"]), int(arrays["samples"])


def head_start(manifest: Manifest) -> Run | None:
    """Return the finished run with the most draws that this request would make too."""
    spec = manifest.spec
    assert isinstance(spec, ProbeSpec)

    def is_on_the_way(run: Run) -> bool:
        texts, drawn = size_of(run)
        mine, theirs = budget.limits(spec, texts), budget.limits(probe_spec(run), texts)
        # It went past every point at which this request could have stopped.
        no_stricter = theirs.least <= mine.least and theirs.target <= mine.target
        return drawn <= mine.least or (drawn <= mine.most and no_stricter)

    runs = (r for r in store.finished("probe") if same_draws(manifest, r) and is_on_the_way(r))
    return max(runs, key=lambda run: (size_of(run), run.id), default=None)


def successors(run: Run) -> list[Run]:
    """The runs that go on from this one, finished or not."""
    return [
        other
        for other in store.scan("probe")[0]
        if other.id != run.id
        and same_draws(run.manifest, other)
        and (not other.done or size_of(other) > size_of(run))
    ]


def suggested_budget(run: Run, stability: float, target: float) -> int:
    """Twice the samples that the target should take, since that guess is rough."""
    texts, drawn = size_of(run)
    needed = draws_needed(drawn, stability, target) or 0
    return texts * min(MAX_SAMPLES, 4 * ceil(max(needed, drawn) / 2))


def continued(run: Run, target: float, total: int) -> ProbeSpec:
    """The request that goes on until the ranking is stable, or `total` samples are drawn in all."""
    stopping: dict[str, Any] = {"samples": size_of(run)[1], "stability": target, "budget": total}
    return ProbeSpec(**probe_spec(run).model_dump() | stopping)
