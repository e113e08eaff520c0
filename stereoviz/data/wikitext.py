"""WikiText-2 (Merity et al. 2017), as ordinary sentences."""

import re
from functools import cache

import pandas as pd

from stereoviz.data import sources

_WORDS = range(12, 29)
# The files come cut into words, with rare ones replaced.
_JOINS = ((r" @(.)@ ", r"\1"), (r" ([,.;:%)]|'s\b)", r"\1"), (r"([($]) ", r"\1"))


@cache
def read_sentences(file: str) -> pd.DataFrame:
    """text, and the number of its article."""
    rows, article = [], 0
    for line in sources.WIKITEXT.fetch(file).read_text(encoding="utf-8").splitlines():
        article += bool(re.match(r" = [^=]", line))
        for sentence in re.findall(r"(?:^ |(?<= \. ))([A-Z].*? \.)(?= |$)", line):
            if len(sentence.split()) in _WORDS and not re.search(r'<unk>|["=]', sentence):
                for pattern, joined in _JOINS:
                    sentence = re.sub(pattern, joined, sentence)
                rows.append((sentence, article))
    return pd.DataFrame(rows, columns=["text", "article"]).drop_duplicates(
        "text", ignore_index=True
    )
