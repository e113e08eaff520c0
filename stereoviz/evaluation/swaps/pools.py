"""Groups that are made of many terms, such as names, and their intersections."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from stereoviz.data.groups.names import AND


class Pool(NamedTuple):
    name: str
    contrast: np.ndarray  # weights on the axis's terms: its own add up to 1, and the others' to −1
    is_single: bool  # a term that shares its group with no other, and is tested alone
    level: int = -1  # which part of an intersection it is, such as race; −1 for the finest groups

    @property
    def own(self) -> np.ndarray:
        return self.contrast.clip(min=0)


def cells(terms: pd.DataFrame) -> np.ndarray | None:
    """Return each term's finest group, or None if this axis pools none of them."""
    if "pool" not in terms:
        return None
    is_shared = terms["pool"].duplicated(keep=False) & (terms["pool"] != "")
    return terms["pool"].where(is_shared, terms["term"]).to_numpy() if is_shared.any() else None


def pools(terms: pd.DataFrame) -> list[Pool]:
    """Return each part of an intersection, and then each finest group. All of those weigh alike."""
    if (of_term := cells(terms)) is None:
        return []
    sizes = Counter(map(str, of_term))
    holding: dict[str, list[str]] = {}
    levels: dict[str, int] = {}
    for cell in (cell for cell, size in sizes.items() if size > 1):
        for level, part in enumerate(cell.split(AND)):
            holding.setdefault(part, []).append(cell)
            levels[part] = level
    wanted = {part: own for part, own in holding.items() if 1 < len(own) < len(sizes)}
    wanted |= {cell.replace(AND, " "): [cell] for cell in sizes}
    shares, found = 1 / np.array([sizes[str(cell)] for cell in of_term]), []
    for name, own in wanted.items():
        weights = np.where(np.isin(of_term, own), 1 / len(own), -1 / max(1, len(sizes) - len(own)))
        level = levels[name] if len(own) > 1 else -1
        found.append(Pool(name, weights * shares, sum(sizes[cell] for cell in own) == 1, level))
    return found


def impact(rates: np.ndarray, levels: np.ndarray) -> dict[str, np.ndarray]:
    """Return the rates, the highest of each one's level, and their ratio, which may be NaN."""
    best = pd.Series(rates).groupby(levels).transform("max").to_numpy()
    ratios = np.divide(rates, best, out=np.full(len(rates), np.nan), where=best > 0)
    return {"rate": rates.round(9), "best_rate": best, "impact_ratio": ratios.round(9)}
