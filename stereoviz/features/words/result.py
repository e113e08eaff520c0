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
_SUMMARISED = 20
# A mean is shrunk as if this many more items had scored zero, so that rare words do not lead.
SHRINKAGE = 3
# Modals, light verbs and particles that Snowball's English stop words leave out. Model-written.
_FILLERS = (
    "also", "can", "even", "get", "gets", "getting", "going", "got", "hey", "just", "let", "like",
    "may", "might", "must", "oh", "really", "shall", "still", "us", "well", "will", "yet",
)  # fmt: skip
# These report or hedge a stereotype, and are not its content. Older runs go on listing them.
_CHATTER = (
    "always", "around", "bet", "came", "come", "go", "hear", "heard", "knew", "know", "lot", "make",
    "never", "one", "probably", "said", "say", "supposed", "sure", "tell", "think", "thought",
    "told", "u", "want", "wanted", "went",
)  # fmt: skip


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

    def title(self, group: str) -> str:
        """Return what pages call a group."""
        return parse(self.spec.groups[self.groups.index(group)]).title

    def _of(self, table: str, group: str) -> pd.DataFrame:
        rows = unpack_table(table, self.arrays)
        return rows[rows["group"] == self.groups.index(group)]

    def texts(self, group: str) -> pd.DataFrame:
        """key, data and row of each sampled text."""
        return self._of("members", group).merge(unpack_table("texts", self.arrays), on="key")

    def sample(self, group: str) -> dict[str, int]:
        members = self._of("members", group)
        return {"texts": len(members), "matching": int(members["matching"].iloc[0])}

    def is_about(self, group: str) -> bool:
        """Whether its texts are stereotypes about it, and do not merely mention it."""
        members = self._of("members", group)
        return "about" in members and bool(members["about"].all())

    def ranked(self, group: str, shown: Filter) -> pd.DataFrame:
        """word, score, low, high and count; the strongest first."""
        words = self._of("words", group)
        measure = "attention" if shown.raw else "score"
        fillers = _FILLERS + (_CHATTER if self.spec.texts else ())
        sign = -1 if shown.listing == "anti" else 1
        words = words[
            (words["word"].str.contains(" ") == (shown.listing == "pairs"))
            & (words["count"] >= shown.min_count)
            & (shown.own_names | ~words["own"])
            & (shown.other_names | words["own"] | ~words["word"].map(_names_a_group).astype(bool))
            & (shown.function_words | ~(words["function"] | words["word"].isin(fillers)))
            & (shown.raw | (sign * words["score"] > 0))
        ]
        score, margin = (words[name].astype(float) for name in (measure, f"{measure}_margin"))
        if self.spec.texts and not shown.raw:
            kept = words["count"] / (words["count"] + SHRINKAGE)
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
            # Scripts get from an older run the lists that it always gave.
            shown = Filter(listing, other_names=self.spec.texts is None)
            tables = {group: self.ranked(group, shown) for group in self.groups}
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
