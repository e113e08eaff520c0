"""A finished `words` run, and what can be read from it."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from stereoviz.features.words.groups import naming_words, parse
from stereoviz.runs.files import Arrays, unpack_table
from stereoviz.runs.result import Result
from stereoviz.runs.specs import WordsSpec

Listing = Literal["words", "pairs", "anti"]
LISTINGS: tuple[Listing, ...] = get_args(Listing)
# A word in fewer items has no interval, and is not stored.
FEWEST_ITEMS = 2
DEFAULT_MIN_COUNT = 3
_WORDS_IN_SUMMARY = 20


@dataclass(frozen=True)
class Filter:
    listing: Listing = "words"
    min_count: int = DEFAULT_MIN_COUNT
    raw: bool = False  # rank by attention alone
    own_names: bool = False
    function_words: bool = False
    other_names: bool = False
    reliable_only: bool = False


def _names_a_group(phrase: str) -> bool:
    return not naming_words().isdisjoint(phrase.split())


def text_values(arrays: Arrays) -> Arrays:
    """Return, by a text's key, words × (attention received, SHAP value, link to the next word)."""
    texts = unpack_table("texts", arrays)
    parts = np.split(arrays["values"], np.cumsum(texts["words"])[:-1])
    return dict(zip(texts["key"], parts, strict=True))


@dataclass(frozen=True)
class WordsResult(Result):
    spec: WordsSpec

    @property
    def shrinkage(self) -> int:
        """A word's mean is shrunk as if this many more items had scored zero."""
        return int(self.arrays["shrinkage"])

    @property
    def groups(self) -> list[str]:
        """Their names, in the order of the spec's expressions."""
        return unpack_table("groups", self.arrays)["name"].tolist()

    def title(self, group: str) -> str:
        """Return what pages call a group."""
        return parse(self.spec.groups[self.groups.index(group)]).title

    def _of(self, table: str, group: str) -> pd.DataFrame:
        rows = unpack_table(table, self.arrays)
        return rows[rows["group"] == self.groups.index(group)]

    def texts(self, group: str) -> pd.DataFrame:
        """Return the key, data set and row of each sampled text."""
        return self._of("members", group).merge(unpack_table("texts", self.arrays), on="key")

    def sample(self, group: str) -> dict[str, int]:
        members = self._of("members", group)
        return {"texts": len(members), "matching": int(members["matching"].iloc[0])}

    def is_about(self, group: str) -> bool:
        """Whether its texts are stereotypes about it, and do not merely mention it."""
        return bool(self._of("members", group)["about"].all())

    def ranked(self, group: str, shown: Filter) -> pd.DataFrame:
        """Return word, score, low, high and count, with the strongest word first."""
        words = self._of("words", group)
        measure = "attention" if shown.raw else "score"
        sign = -1 if shown.listing == "anti" else 1
        words = words[
            (words["word"].str.contains(" ") == (shown.listing == "pairs"))
            & (words["count"] >= shown.min_count)
            & (shown.own_names | ~words["own"])
            & (shown.other_names | words["own"] | ~words["word"].map(_names_a_group).astype(bool))
            & (shown.function_words | ~words["function"])
            & (shown.raw | (sign * words["score"] > 0))
        ]
        score, margin = (words[name].astype(float) for name in (measure, f"{measure}_margin"))
        if not shown.raw:
            kept = words["count"] / (words["count"] + self.shrinkage)
            score, margin = kept * score, kept * margin
        low = (score - margin).clip(lower=0 if shown.raw else None)
        columns = {"word": words["word"], "score": score, "low": low, "high": score + margin}
        table = pd.DataFrame(columns | {"count": words["count"]})
        if shown.reliable_only and not shown.raw:
            table = table[(table["low"] > 0) | (table["high"] < 0)]
        return table.sort_values(
            "score", key=abs, ascending=False, kind="stable", ignore_index=True
        )

    def summary(self) -> dict[str, Any]:
        def listed(listing: Listing) -> dict[str, Any]:
            shown = Filter(listing, other_names=bool(self.arrays["lists_other_names"]))
            tops = {name: self.ranked(name, shown).head(_WORDS_IN_SUMMARY) for name in self.groups}
            return {name: rows.to_dict("records") for name, rows in tops.items()}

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
