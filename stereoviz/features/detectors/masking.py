"""Masking a text, and choosing the words that a mask keeps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from stereoviz.data.languages import stop_words
from stereoviz.data.words import Text, key
from stereoviz.runs.specs import DetectSpec


@dataclass(frozen=True)
class Mask:
    """Keeps the listed words or, if `inverted`, every other word."""

    listed: frozenset[str]
    inverted: bool = False

    def keeps(self, word: str) -> bool:
        return (word in self.listed) != self.inverted

    def kept(self, text: Text) -> np.ndarray:
        return np.array([self.keeps(word) for word in text.keys], dtype=bool)

    def parts(self, text: Text) -> list[str]:
        """The text's parts in lower case, with asterisks for each word that is not kept."""
        parts = [key(part) for part in text.parts]
        parts[1::2] = [word if self.keeps(word) else "*" * len(word) for word in text.keys]
        return parts

    def apply(self, text: Text) -> str:
        return "".join(self.parts(text))


NO_MASK = Mask(frozenset(), inverted=True)
# Stop words that name a group, or that turn what is said of it round.
_TELLING = {"en": "he she his her him no not nor cannot", "es": "él ella ellos ellas no ni sin"}


@cache
def content_mask(language: str) -> Mask:
    """Keeps a group and what is said of it, by masking only the words that carry the grammar."""
    telling = _TELLING.get(language, "").split()
    masked = (w for w in stop_words(language) if w not in telling and not w.endswith("n't"))
    return Mask(frozenset(masked), inverted=True)


def word_counts(texts: Sequence[Text], labels: np.ndarray) -> pd.DataFrame:
    """Each word's count in classes 0 and 1, and `z`: how surely it leans to class 1.

    z is the log-odds ratio over its standard error, with the pooled counts as the prior
    (Monroe et al. 2008), so that a word seen twice cannot outrank one seen two hundred times.
    """
    counters: list[Counter[str]] = [Counter(), Counter()]
    for text, label in zip(texts, labels, strict=True):
        counters[label].update(text.keys)
    words = sorted(counters[0] | counters[1])
    counts = np.array([[counter[word] for word in words] for counter in counters])
    smoothed = counts + counts.sum(axis=0)
    log_odds = np.log(smoothed / (smoothed.sum(axis=1, keepdims=True) - smoothed))
    z = (log_odds[1] - log_odds[0]) / np.sqrt((1 / smoothed).sum(axis=0))
    table = pd.DataFrame({"word": words, "count_0": counts[0], "count_1": counts[1], "z": z})
    return table.astype({"count_0": np.int32, "count_1": np.int32})


def choose_mask(spec: DetectSpec, language: str, texts: Sequence[Text], labels: np.ndarray) -> Mask:
    """Sees only the texts it is given, so a list built inside a fold leaks nothing."""
    method, stop = spec.masking_method, stop_words(language)
    if method in ("absfreq", "relfreq"):
        counts = word_counts(texts, labels).set_index("word")
        if method == "relfreq":
            strength = counts["z"].abs()
        else:
            strength = (counts["count_0"] + counts["count_1"])[~counts.index.isin(stop)]
        ranked = strength.sort_values(ascending=False, kind="stable")
        mask = Mask(frozenset(ranked.index[: spec.kept_words]))
    elif method == "content":
        mask = content_mask(language)
    elif method == "original":
        mask = NO_MASK
    else:
        mask = Mask(stop, inverted=method == "no-stopwords")
    added, removed = (spec.drop, spec.keep) if mask.inverted else (spec.keep, spec.drop)
    return Mask(mask.listed.union(added).difference(removed), mask.inverted)
