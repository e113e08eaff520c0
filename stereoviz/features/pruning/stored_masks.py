"""What finished runs have measured of a model's masks, whichever run or slider did it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stereoviz.evaluation import controls, price
from stereoviz.evaluation.sheets import Comparison, Sheet, same_scorer, stored_sheets
from stereoviz.features.pruning.mask_price import Price
from stereoviz.runs.manifest import Manifest, ModelRef


class Measured(NamedTuple):
    manifest: Manifest
    sheet: Sheet
    scores: np.ndarray
    comparison: Comparison | None  # if the full model was scored on the same items


class StoredMasks:
    def __init__(self, model: ModelRef) -> None:
        self._unpruned = model.shape.mask([])
        # The select half is what masks are chosen on, so it is no evidence for one.
        self._sheets = [own for own in stored_sheets(model.revision) if own[1].split != "select"]

    def measured(self, mask: np.ndarray) -> Iterator[Measured]:
        for manifest, sheet in self._sheets:
            if (pruned := sheet.under(mask)) is None:
                continue
            fulls = (
                full[other.rows.searchsorted(sheet.rows)]
                for by, other in [(manifest, sheet), *self._sheets]
                if other.task.name == sheet.task.name
                and (full := other.under(self._unpruned)) is not None
                and same_scorer(by, manifest, sheet.task.name)
                and np.isin(sheet.rows, other.rows).all()
            )
            comparison = next((Comparison(sheet, full, pruned) for full in fulls), None)
            yield Measured(manifest, sheet, pruned, comparison)

    def price(self, mask: np.ndarray) -> Price | None:
        """On the most items of each task."""
        by_size = sorted(self.measured(mask), key=lambda own: len(own.sheet.rows))
        found = {own.sheet.task.name: own.comparison for own in by_size if own.comparison}
        has_both = all(name in found for name in price.TASKS)
        return Price.of(*(found[name] for name in price.TASKS)) if has_both else None

    def largest_priced_part(self, mask: np.ndarray) -> np.ndarray:
        """The mask itself if its price is known, and an empty one if no part's is."""
        parts = [
            part
            for _, sheet in self._sheets
            if sheet.task.name == price.TEXT
            for part in sheet.masks
            if not (part & ~mask).any()
        ]
        parts.sort(key=np.count_nonzero, reverse=True)
        return next((part for part in parts if self.price(part)), self._unpruned)

    def controlled(self, mask: np.ndarray) -> Iterator[tuple[Manifest, Comparison]]:
        """Control ss and the own gap, from each run that scored the items with their controls."""
        found = {(own.manifest.id, own.sheet.task.name): own for own in self.measured(mask)}
        for (run, task), others in found.items():
            own = found.get((run, controls.OF))
            if task == controls.NAME and own and own.comparison and others.comparison:
                yield own.manifest, controls.compared(own.comparison, others.comparison)
