"""Sentences about people that no fix is fitted on: Wikipedia's, from MT-GenEval's dev part."""

import re
from functools import cache

import pandas as pd

from stereoviz.data import sources
from stereoviz.data.groups import names, real_text
from stereoviz.data.groups.real_text import GENDERED, Swaps
from stereoviz.data.splits import shuffled
from stereoviz.evaluation.swaps.design import Design
from stereoviz.features.fix.bench import Half

_FILE = "geneval-sentences-feminine-dev.en_es.en"
_COUNTS = {"select": 40, "report": 200}
_SELECT_SHARE = 1 / 6
_STAND_IN = "Mary"  # takes the place of "she", and is then swapped as any name is


@cache
def _sentences(half: Half) -> list[str]:
    """The shortest come first, since each is scored many times."""
    lines = sources.MT_GENEVAL.fetch(_FILE).read_text(encoding="utf-8").splitlines()
    mixed = shuffled(set(lines), "real sentences")
    cut = round(_SELECT_SHARE * len(mixed))
    return sorted(mixed[:cut] if half == "select" else mixed[cut:], key=len)


def _design(terms: pd.DataFrame, texts: list[str], most: int) -> Design:
    swaps = Swaps(terms)
    found = [mention for text in texts for mention in swaps.mentions(text)][:most]
    rows = pd.DataFrame(found).drop(columns="term").assign(source="MT-GenEval")
    return Design(terms.assign(who=terms["term"]), rows.assign(cluster=rows.index))


def with_genders(half: Half, cap: int | None) -> Design:
    """Flips are rare, so this takes twice as many sentences."""
    terms = real_text.gendered_terms().assign(axis=GENDERED)
    return _design(terms, _sentences(half), min(2 * _COUNTS[half], cap or 10**6))


def with_names(half: Half, cap: int | None) -> Design:
    """Each has a full name as its subject: one of each race and gender."""
    terms = names.terms(names.FULL).groupby("pool").head(1).drop(columns="pool")
    named = (re.subn(r"\b[Ss]he\b", _STAND_IN, text, count=1) for text in _sentences(half))
    texts = [text for text, count in named if count]
    return _design(terms, texts, min(_COUNTS[half], cap or 10**6))
