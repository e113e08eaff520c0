"""Where a transformer detector attends, over the texts it was tested on.

Attention is counted as a lift: a word's share over the share it would have if all were equal.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from stereoviz.attribution.attention import Attention
from stereoviz.data.words import Text
from stereoviz.features.detectors.result import MIN_TEXTS, TOP_RANKS


def lifts(text: Text, attention: Attention, stop: Collection[str]) -> pd.DataFrame:
    """A row for each content word, whose `other` is empty, and one for each pair of them."""
    keys = np.array(text.keys, dtype=object)
    content = np.array([key not in stop and not key.isdigit() for key in keys], dtype=bool)
    links = attention.links.tocoo()
    first, second = links.coords
    paired = content[first] & content[second] & (keys[first] < keys[second])
    rows = pd.DataFrame(
        {
            "word": pd.array([*keys[content], *keys[first[paired]]], dtype=str),
            "other": pd.array([""] * content.sum() + [*keys[second[paired]]], dtype=str),
            "lift": np.r_[
                attention.received[content] * len(keys),
                links.data[paired] * len(keys) / attention.windows,
            ],
        }
    )
    return rows.groupby(["word", "other"], as_index=False).mean()


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Geometric mean lifts with 95% intervals over texts, for each class."""
    rows = rows[rows["lift"] > 0]
    logs = rows.assign(lift=np.log(rows["lift"])).groupby(["label", "word", "other"])["lift"]
    table = logs.agg(["size", "mean", "sem"]).query(f"size >= {MIN_TEXTS}")
    margin = stdtrit(table["size"] - 1, 0.975) * table["sem"]
    ends = {"lift": table["mean"], "low": table["mean"] - margin, "high": table["mean"] + margin}
    summary = pd.DataFrame(ends).apply(np.exp).astype(np.float32)
    return summary.assign(texts=table["size"].astype(np.int32)).reset_index()


def overlap(attention: Attention, kept: np.ndarray) -> list[int]:
    """A text's words, its kept words, and the kept words among each number of top-ranked ones."""
    by_rank = kept[np.argsort(-attention.received, kind="stable")]
    return [len(kept), int(kept.sum()), *(int(by_rank[:top].sum()) for top in TOP_RANKS)]
