"""A prune run together with what other runs add to its chart."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from stereoviz.evaluation.sheets import Comparison, same_scorer, stored_scores
from stereoviz.features.heads.result import ProbeResult
from stereoviz.features.pruning import estimates, spacing
from stereoviz.features.pruning.result import PruneResult
from stereoviz.runs import store
from stereoviz.runs.heads import Shape
from stereoviz.runs.specs import ProbeSpec, PruneSpec


@dataclass(frozen=True, eq=False)
class CurveView:
    result: PruneResult

    @property
    def shape(self) -> Shape:
        return self.result.run.manifest.model.shape

    @property
    def useful_k(self) -> int:
        """The largest k that could be recommended."""
        return max(1, spacing.select_points(self.shape.size)[-1])

    @cached_property
    def _scores(self) -> dict[int, np.ndarray]:
        """At every k of this order that the run, or the slider since, has measured."""
        result = self.result
        known = stored_scores(result.run.manifest, result.spec.benchmark, result.report.rows)
        masks = {k: self.shape.mask(result.order[:k]).tobytes() for k in range(self.shape.size + 1)}
        return {k: known[mask] for k, mask in masks.items() if mask in known} | result.curve()

    @cached_property
    def points(self) -> pd.DataFrame:
        sheet = self.result.report
        return pd.DataFrame(
            {"k": k, "n": len(sheet.rows), "metric": name, **estimate._asdict()}
            for k, scores in sorted(self._scores.items())
            for name, estimate in sheet.sample.measure(scores).items()
        )

    def comparison(self, k: int) -> Comparison | None:
        """The full model against the first k heads removed, if that has been measured."""
        return self.result.compare(self._scores[k]) if k in self._scores else None

    def estimate(self, k: int) -> estimates.Between:
        """For a k that has not been measured. It needs no model."""
        return estimates.between(k, self._scores, self.result.report.sample)

    @cached_property
    def measured(self) -> list[int]:
        return self.points["k"].unique().tolist()

    @cached_property
    def probe(self) -> ProbeResult | None:
        """The run that the heads were ranked by, or else one on the same weights."""
        ranking, model = self.result.spec.ranking, self.result.run.manifest.model
        candidates = [
            (run.id != ranking, spec.data != "implicit", not run.shipped, run, spec)
            for run in store.finished("probe")
            if isinstance(spec := run.manifest.spec, ProbeSpec)
            and (run.id == ranking or run.manifest.model.revision == model.revision)
        ]
        if not candidates:
            return None
        *_, run, spec = min(candidates, key=lambda candidate: candidate[:3])
        return ProbeResult(run, spec, run.arrays())

    @cached_property
    def shapley(self) -> pd.DataFrame | None:
        return self.probe.values().table() if self.probe else None

    @cached_property
    def shapley_in_order(self) -> pd.DataFrame | None:
        return None if self.shapley is None else self.shapley.iloc[self.result.order]

    @cached_property
    def control(self) -> PruneResult | None:
        """The random-order run of the same model and task, with the most items."""
        mine = self.result.run.manifest
        controls = [
            PruneResult(run, spec, run.arrays())
            for run in store.finished("prune")
            if isinstance(spec := run.manifest.spec, PruneSpec)
            and (spec.ranking, spec.benchmark) == ("random", self.result.spec.benchmark)
            and same_scorer(run.manifest, mine, spec.benchmark)
        ]
        return max(controls, key=lambda c: (c.run.id == mine.id, len(c.report.rows)), default=None)

    @cached_property
    def control_band(self) -> pd.DataFrame | None:
        """The control's changes, from this curve's full model: it may have used fewer items."""
        if self.control is None:
            return None
        band = self.control.band()
        band = band[band["k"] < self.shape.size]
        own, theirs = (
            table[table["k"] == 0].set_index("metric")[column]
            for table, column in ((self.points, "value"), (band, "low"))
        )
        shift = band["metric"].map(own - theirs)
        return band.assign(low=band["low"] + shift, high=band["high"] + shift)

    def random_change(self, k: int) -> tuple[float, float] | None:
        """The least and the greatest change in icat over the control's orders."""
        if self.control_band is None or k == 0:
            return None
        icat = self.control_band.query("metric == 'icat'").set_index("k")
        low, high = icat["low"], icat["high"]
        return (low[k] - low[0], high[k] - high[0]) if k in icat.index else None


def view_of(run: store.Run) -> CurveView:
    """Kept until a run finishes or is deleted, so that moving the slider recomputes none of it."""
    return _view(run.folder, frozenset(other.id for other in store.finished()))


@lru_cache(maxsize=8)
def _view(folder: Path, _finished: frozenset[str]) -> CurveView:
    run = store.get(folder.name)
    assert isinstance(run.manifest.spec, PruneSpec)
    return CurveView(PruneResult(run, run.manifest.spec, run.arrays()))
