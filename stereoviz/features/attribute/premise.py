"""Whether the heads that detect stereotypes are the heads that act on them."""

from dataclasses import dataclass

import numpy as np

from stereoviz.attribution.head_values import HeadValues, spearman
from stereoviz.features.attribute.result import AttributeResult
from stereoviz.features.probe.result import ProbeResult
from stereoviz.runs.store import Run
from stereoviz.stats import bootstrap
from stereoviz.stats.intervals import Estimate

TOP = 10


@dataclass(frozen=True)
class Overlap:
    """Over the heads that both runs rank: a probe leaves out T5's decoder."""

    correlation: Estimate  # Spearman's, with an interval from resampling the heads
    shared: int  # of each side's top heads
    top: int
    by_chance: float


def probe_for(result: AttributeResult, probes: list[Run]) -> Run | None:
    """The first frozen probe of the same weights."""
    revision = result.run.manifest.model.revision
    alike = (run for run in probes if run.manifest.model.revision == revision)
    return next((run for run in alike if not getattr(run.manifest.spec, "train", None)), None)


def overlap(result: AttributeResult, probe: ProbeResult) -> Overlap | None:
    """None if either side has no ranking."""
    detecting: HeadValues = probe.corrected()
    size = detecting.shape.size
    first, second = detecting.mean, result.own.values.mean[:size]
    if spearman(first, second) is None:
        return None
    weights = bootstrap.counts(np.arange(size))
    x, y = (np.argsort(np.argsort(values)) for values in (first, second))
    forth, back = bootstrap.slope(x, y, weights), bootstrap.slope(y, x, weights)
    correlation = bootstrap.percentile_estimate(np.sign(forth) * np.sqrt(np.abs(forth * back)))
    top = min(TOP, max(1, size // 3))
    shared = np.intersect1d(np.argsort(-first)[:top], np.argsort(-second)[:top])
    return Overlap(correlation, len(shared), top, top * top / size)
