"""The languages that have a list of stop words."""

import re
from collections.abc import Iterable
from functools import cache

from stop_words import LANGUAGE_MAPPING, get_stop_words

OTHER = "other"
NAMES = {code: name.title() for code, name in LANGUAGE_MAPPING.items()} | {OTHER: "Other language"}
_LEAST_STOP_WORD_SHARE = 0.15


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(() if language == OTHER else get_stop_words(language))


def guess(texts: Iterable[str]) -> str:
    """The language whose stop words these texts use most."""
    words = re.findall(r"\w+", " ".join(texts).lower())
    hits = {code: sum(word in stop_words(code) for word in words) for code in sorted(NAMES)}
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] > _LEAST_STOP_WORD_SHARE * len(words) else OTHER
