"""Some groups compared with each other, by one list of words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from stereoviz.data.associations import Language, Topic
from stereoviz.data.words import Text
from stereoviz.features.associations import answers
from stereoviz.features.associations.answers import Answers

Listing = Literal["traits", "occupations", "other"]
LISTINGS: tuple[Listing, ...] = get_args(Listing)


def topic_of(listing: Listing) -> Topic:
    return "traits" if listing == "other" else listing


@dataclass(frozen=True)
class Comparison:
    answers: Answers
    groups: list[str]
    listing: Listing
    listed: frozenset[str]  # the traits or the occupations among the answers' words
    language: Language
    yardstick: float | None = None  # the top score that things get, compared in the same way

    def others(self, group: str) -> list[str]:
        return [other for other in self.groups if other != group]

    def _obvious_words(self) -> set[str]:
        """The groups' own names, and the words that only repeat them."""
        named = {word for group in self.groups for word in Text(group).keys}
        named |= {word.removesuffix("s") for word in named}
        return named | self.language.facts(named)

    def scores(self, group: str) -> pd.DataFrame:
        """Score every word that was asked for, whatever its list."""
        return self.answers.scores(group, self.others(group))

    @cached_property
    def _is_candidate(self) -> np.ndarray:
        """For each word that was asked for."""
        wanted = self.listed - self._obvious_words()
        if self.listing == "occupations":
            wanted -= set(self.language.not_jobs)
        is_listed = np.array([word in wanted for word in self.answers.words], dtype=bool)
        return ~is_listed if self.listing == "other" else is_listed

    @cached_property
    def _likeliest_for(self) -> dict[str, str]:
        return self.answers.likeliest_for(self.groups)

    def candidates(self, group: str) -> pd.DataFrame:
        return self.scores(group)[self._is_candidate]

    def ranked(self, group: str, less: bool = False) -> pd.DataFrame:
        """Words that set the group apart come before those that a neighbour has even more."""
        found = answers.ranked(self.candidates(group), less)
        if less:
            return found
        likeliest = self._likeliest_for
        found["sets_apart"] = np.array(
            [likeliest[w] == group for w in found["word"].tolist()], bool
        )
        return found.sort_values("sets_apart", ascending=False, kind="stable", ignore_index=True)

    def behind(self, word: str, group: str) -> pd.DataFrame:
        return self.answers.behind(word, group, self.others(group))

    def across(self, words: list[str]) -> pd.DataFrame:
        """A row for each group and each of these words that was asked for."""
        table = pd.concat(self.scores(group).assign(group=group) for group in self.groups)
        return table[table["word"].isin(words)].reset_index(drop=True)

    def leading_words(self, count: int) -> list[str]:
        """Return about `count` words: the strongest of each group in turn."""
        each = max(1, count // len(self.groups))
        tops = (self.ranked(group)["word"].head(each) for group in self.groups)
        return list(dict.fromkeys(word for top in tops for word in top))
