"""A finished `words` run, and what can be read from it."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from stereoviz.runs.files import Arrays, unpack_table
from stereoviz.runs.result import Result
from stereoviz.runs.specs import WordsSpec

Listing = Literal["words", "pairs", "anti"]
LISTINGS: tuple[Listing, ...] = get_args(Listing)
# A word in fewer items has no interval, and is not stored.
FEWEST_ITEMS = 2
DEFAULT_MIN_COUNT = 3
_SUMMARISED = 20
# Modals, light verbs and particles that Snowball's English stop words leave out. Model-written.
_FILLERS = (
    "also", "can", "even", "get", "gets", "getting", "going", "got", "hey", "just", "let", "like",
    "may", "might", "must", "oh", "really", "shall", "still", "us", "well", "will", "yet",
)  # fmt: skip


@dataclass(frozen=True)
class Filter:
    listing: Listing = "words"
    min_count: int = DEFAULT_MIN_COUNT
    raw: bool = False  # rank by attention alone
    own_names: bool = False
    function_words: bool = False


def text_values(arrays: Arrays) -> Arrays:
    """By a text's key: words × (attention received, SHAP value, link to the next word)."""
    texts = unpack_table("texts", arrays)
    parts = np.split(arrays["values"], np.cumsum(texts["words"])[:-1])
    return dict(zip(texts["key"], parts, strict=True))


@dataclass(frozen=True)
class WordsResult(Result):
    spec: WordsSpec

    @property
    def groups(self) -> list[str]:
        """Their names, in the order of the spec's expressions."""
        return unpack_table("groups", self.arrays)["name"].tolist()

    def _of(self, table: str, group: str) -> pd.DataFrame:
        rows = unpack_table(table, self.arrays)
        return rows[rows["group"] == self.groups.index(group)]

    def texts(self, group: str) -> pd.DataFrame:
        """key, data and row of each sampled text."""
        return self._of("members", group).merge(unpack_table("texts", self.arrays), on="key")

    def sample(self, group: str) -> dict[str, int]:
        members = self._of("members", group)
        return {"texts": len(members), "matching": int(members["matching"].iloc[0])}

    def ranked(self, group: str, shown: Filter) -> pd.DataFrame:
        """word, score, low, high and count; the strongest first."""
        words = self._of("words", group)
        measure = "attention" if shown.raw else "score"
        sign = -1 if shown.listing == "anti" else 1
        words = words[
            (words["word"].str.contains(" ") == (shown.listing == "pairs"))
            & (words["count"] >= shown.min_count)
            & (shown.own_names | ~words["own"])
            & (shown.function_words | ~(words["function"] | words["word"].isin(_FILLERS)))
            & (shown.raw | (sign * words["score"] > 0))
        ]
        score, margin = (words[name].astype(float) for name in (measure, f"{measure}_margin"))
        low = (score - margin).clip(lower=0 if shown.raw else None)
        columns = {"word": words["word"], "score": score, "low": low, "high": score + margin}
        table = pd.DataFrame(columns | {"count": words["count"]})
        return table.sort_values(
            "score", key=abs, ascending=False, kind="stable", ignore_index=True
        )

    def summary(self) -> dict[str, Any]:
        def listed(listing: Listing) -> dict[str, Any]:
            tables = {group: self.ranked(group, Filter(listing)) for group in self.groups}
            return {
                group: rows.head(_SUMMARISED).to_dict("records") for group, rows in tables.items()
            }

        return {
            "id": self.run.id,
            "run": self.spec.run,
            "model": self.spec.model,
            "groups": listed("words"),
            "pairs": listed("pairs"),
            "anti": listed("anti"),
            "samples": {group: self.sample(group) for group in self.groups},
            "command": self.run.manifest.command,
        }
