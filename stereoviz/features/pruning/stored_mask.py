"""What finished runs have measured of one mask, whichever run or slider did it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stereoviz.evaluation import price
from stereoviz.evaluation.sheets import Comparison, Sheet, same_scorer, stored_sheets
from stereoviz.features.pruning.mask_price import Price
from stereoviz.runs.manifest import Manifest, ModelRef


class Measured(NamedTuple):
    manifest: Manifest
    sheet: Sheet
    scores: np.ndarray
    comparison: Comparison | None  # if the full model was scored on the same items


def measurements(model: ModelRef, heads: Sequence[str]) -> list[Measured]:
    """Leave out the select half: masks are chosen on it, so it is no evidence for one."""
    mask, unpruned = model.shape.mask(model.shape.indices(heads)), model.shape.mask([])
    sheets = list(stored_sheets(model.revision))
    found = []
    for manifest, sheet in sheets:
        if sheet.split == "select" or (pruned := sheet.under(mask)) is None:
            continue
        fulls = (
            full[other.rows.searchsorted(sheet.rows)]
            for by, other in [(manifest, sheet), *sheets]
            if other.task.name == sheet.task.name
            and (full := other.under(unpruned)) is not None
            and same_scorer(by, manifest, sheet.task.name)
            and set(sheet.rows) <= set(other.rows)
        )
        comparison = next((Comparison(sheet, full, pruned) for full in fulls), None)
        found.append(Measured(manifest, sheet, pruned, comparison))
    return found


def price_in(measured: Sequence[Measured]) -> Price | None:
    """On the most items of each task."""
    by_size = sorted(measured, key=lambda own: len(own.sheet.rows))
    found = {own.sheet.task.name: own.comparison for own in by_size if own.comparison}
    has_both = all(name in found for name in price.TASKS)
    return Price.of(*(found[name] for name in price.TASKS)) if has_both else None
