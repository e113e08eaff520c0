"""Putting a term into a template, with good grammar."""

import re

from stereoviz.data.groups.finder import ARTICLE, PERSON, PERSON_FOLLOWS, PERSON_PRECEDES
from stereoviz.data.groups.templates import SLOT

_SENTENCE_START = re.compile(r"(?:^|[.!?] )[\s\"“¿¡]*$")
_TAKES_AN = re.compile(
    r"(?i:(?!eu|uni|uk|ug|ur[ua]|one)[aeiou]|heir|hono|hones|8|1[18]\b)|[FHLMNRSX][A-Z]"
)


def fill(template: str, term: str) -> str:
    """Fill an English template, with "a" or "an" to suit and in the letter case of the rest."""
    rest = template.replace(SLOT, "")
    if len(rest.split()) > 2 and rest.islower() and not template.startswith(SLOT):
        term = term.lower()
    elif len(rest.split()) > 1 and rest.isupper():
        term = term.upper()
    text, *later = template.split(SLOT)
    for part in later:
        starts = _SENTENCE_START.search(text) and not (rest.islower() and text)
        text = _with_article(text, term) + (term[:1].upper() + term[1:] if starts else term) + part
    return text


def _with_article(before: str, word: str) -> str:
    if not (article := ARTICLE.search(before)):
        return before
    letter = "N" if article[1] == "AN" or (before.isupper() and len(before) > 3) else "n"
    return f"{before[: article.start() + 1]}{letter if _TAKES_AN.match(word) else ''} "


def filled(template: str, term: str, language: str) -> str:
    """Fill a template in any language. Only in English is "a" an article that can change."""
    if language == "en":
        return fill(template, term)
    text = template.replace(SLOT, term)
    return text[:1].upper() + text[1:] if template.startswith(SLOT) else text


def without_group(template: str, takes_name: bool, language: str) -> str | None:
    """Return the same sentence about no group, or None if it would not be a sentence."""
    if takes_name:
        return filled(template, "someone" if language == "en" else "alguien", language)
    before, _, after = template.partition(SLOT)
    if SLOT in after:
        return None
    if PERSON_PRECEDES.search(before):
        return before.rstrip() + after
    if noun := PERSON_FOLLOWS.match(after):
        return fill(before + SLOT + after[noun.end() :], noun[0].strip())
    return None


def with_slot(text: str) -> str | None:
    """Make a template of a text that speaks of "the director" or "a woman"."""
    found = re.search(rf"\b(?:the|an?|this|his|her|my|our) (?=(?:{PERSON})\b)", text, re.IGNORECASE)
    if not found or SLOT in text:
        return None
    return f"{text[: found.end()]}{SLOT} {text[found.end() :]}"
