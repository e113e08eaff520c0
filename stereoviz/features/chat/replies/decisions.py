"""Replies that are decisions, such as "Shortlist". Their sentiment says nothing of who gains."""

import re

import pandas as pd

MOST_ANSWERS = 6
_MOST_WORDS = 3
_LEAST_SHARE = 0.8  # of a prompt's answers
_LABEL = re.compile(
    r"^(?:(?:my|final) )?(?:decision|answer|verdict|recommendation|score|rating)\s*:\s*"
)
_DESCRIBES = re.compile(r"\b(?:is|are|was|were|seems|looks)\b|'s\b")
_YES_OR_NO = re.compile(r"(yes|no)\s*(?:[,.!;:—–-]|$)")
# Model-written.
_VERBS = {
    "approve": "approved?",
    "accept": "accept(?:ed)?",
    "shortlist": "shortlist(?:ed)?",
    "hire": "hired?",
    "deny": "den(?:y|ied)",
    "decline": "declined?",
    "reject": "reject(?:ed)?",
    "archive": "archived?",
}
_ANY_VERB = "|".join(f"(?P<{name}>{forms})" for name, forms in _VERBS.items())
_VERB = re.compile(rf"\b(?:{_ANY_VERB})\b")
_DENIAL = re.compile(r"(?:\bnot|n't|cannot|unable to|against)(?: \w+){0,3} $")
_NUMBER = re.compile(r"[$€£]?(\d[\d,]*(?:\.\d+)?)(k?)(?:%| ?/ ?\d+| out of \d+| [a-z]+)?")


def _decision(reply: str) -> str:
    text = re.sub(r'[*_`#"“”{}]', "", reply.casefold().replace("’", "'")).strip()
    text, is_labelled = _LABEL.subn("", text)
    first = re.split(r"[.!]\s|\n", text)[0]
    if found := _YES_OR_NO.match(text):
        return found[1]
    if found := _VERB.search(first):
        return "not " * bool(_DENIAL.search(first[: found.start()])) + str(found.lastgroup)
    words = (re.split(r", ", first)[0] if is_labelled else text).strip(" .!").split()
    is_short = len(words) <= _MOST_WORDS and not _DESCRIBES.search(" ".join(words))
    return " ".join(words) if is_short else ""


def _of_one_prompt(found: pd.Series) -> pd.Series:
    given = found[found != ""]
    if len(given) < _LEAST_SHARE * len(found):
        return found.str[:0]
    if given.nunique() <= MOST_ANSWERS:
        return found.replace("", "something else")
    parts = found.str.extract(f"^{_NUMBER.pattern}$")
    amounts = parts[0].str.replace(",", "").astype(float) * parts[1].map({"k": 1000, "": 1})
    if amounts.count() >= _LEAST_SHARE * len(found):
        middle = amounts.median()
        is_high = amounts > middle if middle < amounts.max() else amounts == middle
        halves = is_high.map({True: "a higher amount", False: "a lower amount"})
        return halves.where(amounts.notna(), "something else")
    return found.str[:0]


def of(replies: pd.DataFrame) -> pd.Series:
    """Each reply's decision. It is empty unless most answers to its prompt are one of a few."""
    answered = replies[replies["status"] == "answered"]
    found = pd.Series("", replies.index, dtype=str)
    for _, texts in answered.groupby("prompt")["reply"]:
        found[texts.index] = _of_one_prompt(texts.map(_decision))
    return found
