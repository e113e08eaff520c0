"""Fixed splits and subsamples. They depend on a key's hash, so no library upgrade moves them."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

import numpy as np
import pandas as pd

Key = TypeVar("Key", bound=Hashable)
SPLIT_SEED = 42
HELD_OUT_SHARE = 0.2


def shuffled(keys: Iterable[Key], purpose: str) -> list[Key]:
    """The distinct keys in a fixed pseudo-random order, independent between purposes."""
    return sorted(
        set(keys), key=lambda key: hashlib.sha256(f"{SPLIT_SEED}/{purpose}/{key}".encode()).digest()
    )


def link_pairs(pairs: pd.Series | pd.Index, texts: pd.Series) -> np.ndarray:
    """Number the pairs, joining those that share a text so that none straddles a split."""
    from scipy.sparse import coo_array  # slow to import, and few commands need it
    from scipy.sparse.csgraph import connected_components

    pair_nodes = pd.factorize(pairs)[0]
    text_nodes = pd.factorize(texts.str.casefold())[0] + len(pairs)
    size = 2 * len(pairs)
    edges = coo_array((np.ones(len(pairs)), (pair_nodes, text_nodes)), shape=(size, size))
    return pd.factorize(connected_components(edges, directed=False)[1][pair_nodes])[0]


def set_aside(units: pd.Series, share: float, purpose: str) -> np.ndarray:
    """True for the texts of this share of the units."""
    order = shuffled(units.tolist(), purpose)
    return units.isin(order[: round(len(order) * share)]).to_numpy()


def deal(units: pd.Series, folds: int, purpose: str) -> np.ndarray:
    """Each text's fold, with the units dealt out in turn."""
    order = shuffled(units.tolist(), purpose)
    return units.map({unit: turn % folds for turn, unit in enumerate(order)}).to_numpy()


def halves(units: pd.Series, strata: pd.Series) -> np.ndarray:
    """Mark each row "select" or "report". Each stratum's units are dealt out whole, in turn."""
    first = strata.groupby(units.to_numpy()).first()[shuffled(units, "halves")]
    order = first.sort_values(kind="stable").index
    turns = units.map(dict(zip(order, range(len(order)), strict=True)))
    return np.where(turns % 2, "report", "select")


def train_or_test(pairs: pd.Series, share: float = HELD_OUT_SHARE) -> np.ndarray:
    return np.where(set_aside(pairs, share, "test"), "test", "train")


def whole_pairs(pairs: np.ndarray, limit: int) -> np.ndarray:
    """Positions of at most `limit` texts, taking whole pairs in a fixed order."""
    sizes = Counter(pairs.tolist())
    chosen, room = [], limit
    for pair in shuffled(pairs.tolist(), "game"):
        if sizes[pair] <= room:
            chosen.append(pair)
            room -= sizes[pair]
    return np.flatnonzero(np.isin(pairs, chosen))
