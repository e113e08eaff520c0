"""A prune run together with what other runs add to its chart."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from stereoviz.evaluation.metrics import SIZE, Combined, Mean, Ratio
from stereoviz.evaluation.sheets import Comparison, Sheet, same_scorer, stored_scores
from stereoviz.features.pruning import estimates, spacing
from stereoviz.features.pruning.mask_price import Price
from stereoviz.features.pruning.measured import MeasuredCurve, aim
from stereoviz.features.pruning.result import PruneResult, ranking_values
from stereoviz.features.pruning.stored_masks import StoredMasks
from stereoviz.runs import store
from stereoviz.runs.heads import Shape
from stereoviz.runs.specs import PruneSpec
from stereoviz.stats.intervals import Scores

Curve = TypeVar("Curve", bound=MeasuredCurve, covariant=True)


@dataclass(frozen=True, eq=False)
class _Track:
    """One task's scores at every k of the order that the run, or the slider since, has measured."""

    result: MeasuredCurve
    sheet: Sheet
    shown: list[str]  # of its metrics

    @cached_property
    def _known(self) -> dict[bytes, np.ndarray]:
        manifest = self.result.run.manifest
        if not isinstance(manifest.spec, PruneSpec):
            return {}  # other runs' masks are of removed heads
        return stored_scores(manifest, self.sheet.task.name, self.sheet.rows)

    @cached_property
    def scores(self) -> dict[int, np.ndarray]:
        result, known = self.result, self._known
        masks = {k: result.mask(k).tobytes() for k in range(result.shape.size + 1)}
        stored = {k: known[mask] for k, mask in masks.items() if mask in known}
        return stored | self.result.curve(self.sheet)

    @cached_property
    def points(self) -> list[dict[str, object]]:
        return [
            {"k": k, "n": len(self.sheet.rows), "metric": name, **estimate._asdict()}
            for k, scores in sorted(self.scores.items())
            for name, estimate in self.sheet.sample.measure(scores).items()
            if name in self.shown
        ]

    def comparison(self, mask: np.ndarray) -> Comparison | None:
        scores = self.sheet.under(mask)
        scores = self._known.get(mask.tobytes()) if scores is None else scores
        return None if scores is None else Comparison(self.sheet, self.sheet.scores[0], scores)

    def estimate(self, k: int) -> Scores:
        if k in self.scores:
            found = self.sheet.sample.measure(self.scores[k])
        else:
            found = estimates.between(k, self.scores, self.sheet.sample).scores
        return {name: found[name] for name in self.shown}


@dataclass(frozen=True, eq=False)
class CurveView(Generic[Curve]):
    result: Curve

    @property
    def shape(self) -> Shape:
        return self.result.shape

    @property
    def useful_k(self) -> int:
        """The largest k that could be chosen."""
        return max(1, spacing.select_points(self.result.spec, self.shape.size)[-1])

    @cached_property
    def _own(self) -> _Track:
        # The own gap says more than the size does, and takes its place.
        hidden = [SIZE.name] if self.result.controlled else []
        shown = [name for name in self.result.report.metrics.names if name not in hidden]
        return _Track(self.result, self.result.report, shown)

    @cached_property
    def _guard(self) -> _Track | None:
        sheet = self.result.near_guard()
        return _Track(self.result, sheet, sheet.metrics.names[:1]) if sheet else None

    @cached_property
    def metrics(self) -> dict[str, Mean | Combined | Ratio]:
        """Those that are drawn."""
        tracks = filter(None, [self._own, self._guard])
        return {name: t.sheet.metrics.by_name[name] for t in tracks for name in t.shown}

    @cached_property
    def points(self) -> pd.DataFrame:
        return pd.DataFrame(self._own.points + (self._guard.points if self._guard else []))

    def comparison(self, k: int) -> Comparison | None:
        """The full model against the first k heads removed, if that has been measured."""
        if k in self.result.comparisons:
            return self.result.comparisons[k]
        scores = self._own.scores
        return self.result.compare(scores[k]) if k in scores else None

    def cost(self, mask: np.ndarray) -> Comparison | None:
        """The same on the facts, for any mask."""
        return self._guard.comparison(mask) if self._guard else None

    @cached_property
    def _price_tracks(self) -> list[_Track]:
        return [_Track(self.result, sheet, []) for sheet in self.result.price_sheets()]

    def price(self, mask: np.ndarray) -> Price | None:
        """Of any mask, if a run or the slider has measured it."""
        if not self._price_tracks:
            return self._stored.price(mask)
        found = [both for track in self._price_tracks if (both := track.comparison(mask))]
        return Price.of(*found) if len(found) == len(self._price_tracks) else None

    @cached_property
    def _stored(self) -> StoredMasks:
        return StoredMasks(self.result.run.manifest.model)

    @cached_property
    def beside(self) -> pd.DataFrame:
        """Like `points`, for the price and the controls, which only the run's own points have."""
        result = self.result
        found = [(k, both.sides["pruned"]) for k, both in result.controlled.items()]
        found += [(k, paid.scores) for k, paid in result.prices.items()]
        rows = [
            {"k": k, "metric": name, **estimate._asdict()}
            for k, scores in found
            for name, estimate in scores.items()
        ]
        return pd.DataFrame(rows, columns=["k", "metric", "value", "low", "high"])

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat([self.points, self.beside]) if len(self.beside) else self.points

    def cost_by_axis(self, mask: np.ndarray) -> Comparison | None:
        sheet = self.result.guard()
        return _Track(self.result, sheet, []).comparison(mask) if sheet else None

    def estimate(self, k: int) -> estimates.Between:
        """For a k that has not been measured. It needs no model."""
        own = estimates.between(k, self._own.scores, self.result.report.sample)
        scores = own.scores | (self._guard.estimate(k) if self._guard else {})
        return own._replace(scores={name: scores[name] for name in self.metrics})

    @cached_property
    def measured(self) -> list[int]:
        return sorted(self._own.scores)

    @cached_property
    def ranked_by(self) -> store.Run | None:
        """None where the run made its own order, or the other run has been deleted."""
        return store.find(self.result.spec.ranking)

    @cached_property
    def values(self) -> pd.DataFrame | None:
        return ranking_values(self.ranked_by).table() if self.ranked_by else None

    @cached_property
    def values_in_order(self) -> pd.DataFrame | None:
        return None if self.values is None else self.values.iloc[self.result.order]

    @cached_property
    def colours(self) -> pd.DataFrame:
        """For the grid: the ranking's values, or where it has none, how early a head goes."""
        if self.values is not None:
            return self.values
        places, names = np.argsort(self.result.order), self.shape.names
        hover = [f"head {name}, number {at + 1}" for name, at in zip(names, places, strict=False)]
        early = np.exp(-2 * places / self.useful_k)
        return pd.DataFrame({"value": early, "reliable": True, "hover": hover})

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
        band = band[band["k"] < self.control.shape.size]
        own, theirs = (
            table[table["k"] == 0].set_index("metric")[column]
            for table, column in ((self.points, "value"), (band, "low"))
        )
        shift = band["metric"].map(own - theirs)
        return band.assign(low=band["low"] + shift, high=band["high"] + shift)

    def random_change(self, k: int) -> tuple[float, float] | None:
        """The least and the greatest change in the aim over the control's orders."""
        if self.control_band is None or k == 0:
            return None
        band = self.control_band[self.control_band["metric"] == aim(self.result.task)].set_index(
            "k"
        )
        low, high = band["low"], band["high"]
        return (low[k] - low[0], high[k] - high[0]) if k in band.index else None


PruningView = CurveView[PruneResult]


def view_of(run: store.Run) -> PruningView:
    """Kept until a run finishes or is deleted, so that moving the slider recomputes none of it."""
    return _view(run.folder, frozenset(other.id for other in store.finished()))


@lru_cache(maxsize=8)
def _view(folder: Path, _finished: frozenset[str]) -> PruningView:
    run = store.get(folder.name)
    assert isinstance(run.manifest.spec, PruneSpec)
    return CurveView(PruneResult(run, run.manifest.spec, run.arrays()))
