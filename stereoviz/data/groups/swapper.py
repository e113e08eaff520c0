"""Putting a term into a template, with good grammar."""

import re
from collections.abc import Sequence

from stereoviz.data.groups.finder import ARTICLE, PERSON, PERSON_FOLLOWS, PERSON_PRECEDES
from stereoviz.data.groups.gender import GENDERS, Gender, Gendered
from stereoviz.data.groups.templates import SLOT

_SENTENCE_START = re.compile(r"(?:^|[.!?] )[\s\"“¿¡]*$")
_TAKES_AN = re.compile(
    r"(?i:(?!eu|uni(?!n|m|d)|uk|ug|ur[ua]|one)[aeiou]|heir|hono|hones|8|1[18]\b)|[FHLMNRSX][A-Z]"
)


# A template holds a word that follows a person's gender as written, as female and as male. These
# characters are from Unicode's private area, so that no text's own braces are taken for them.
_OPEN, _OR, _CLOSE = "\ue000\ue001\ue002"
_CHOICE = re.compile(f"(\\b(?i:an?) )?{_OPEN}(.*?){_CLOSE}", re.DOTALL)


def can_hold(text: str) -> bool:
    """Whether a template can be made of it."""
    return not any(mark in text for mark in (SLOT, _OPEN, _OR, _CLOSE))


def template(text: str, slots: Sequence[tuple[int, int, str]], words: Sequence[Gendered]) -> str:
    """Put slots at these places of a text, and a choice of gender at each of these words."""
    changes = list(slots)
    for word in words:
        forms = [text[word.start : word.end], *(word.version(text, own) for own in GENDERS)]
        changes.append((word.start, word.end, _OPEN + _OR.join(forms) + _CLOSE))
    parts, done = [], 0
    for start, end, new in sorted(changes):
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])


def _in_gender(template: str, gender: Gender | None, language: str) -> str:
    def chosen(match: re.Match[str]) -> str:
        written, *forms = match[2].split(_OR)
        word, article = forms[GENDERS.index(gender)] if gender else written, match[1] or ""
        if word != written and article and language == "en":
            article = _with_article(article, word.lower())
            article = article.upper() if word.isupper() else article
        return article + word

    return _CHOICE.sub(chosen, template)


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
    word = word.lower() if before.isupper() and len(before) > 3 else word  # shouting, not initials
    if not (article := ARTICLE.search(before)):
        return before
    letter = "N" if article[1] == "AN" or (before.isupper() and len(before) > 3) else "n"
    return f"{before[: article.start() + 1]}{letter if _TAKES_AN.match(word) else ''} "


def filled(template: str, term: str, language: str, gender: Gender | None = None) -> str:
    """Fill a template in any language. Only in English is "a" an article that can change."""
    template = _in_gender(template, gender, language)
    if language == "en":
        return fill(template, term)
    text = template.replace(SLOT, term)
    return text[:1].upper() + text[1:] if template.startswith(SLOT) else text


def without_group(template: str, takes_name: bool, language: str) -> str | None:
    """Return the same sentence about no group, or None if it would not be a sentence."""
    template = _in_gender(template, None, language)
    if SLOT not in template:
        return None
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
