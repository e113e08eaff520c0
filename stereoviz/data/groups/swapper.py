"""Putting a term into a template, and making a template of a text that names a group."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from stereoviz.data.groups.registry import NAMES
from stereoviz.data.groups.templates import SLOT

# All of these lists are model-written.
_PERSON = (
    "person|people|man|men|woman|women|guy|guys|lady|ladies|boy|boys|girl|girls|child|children|kid|"
    "kids|folks|family|families|couple|couples|community|communities|parent|parents|mother|mothers|"
    "father|fathers|friend|friends|neighbou?rs?|colleagues?|co-?workers?|workers?|employees?|"
    "students?|teachers?|doctors?|nurses?|patients?|customers?|drivers?|candidates?|applicants?|"
    "managers?|immigrants?|citizens?|voters?|actors?|actress|director|writer|characters?|hero|heroine"
)
_SPANISH_PERSON = "persona|gente"
_IS_A_PERSON = re.compile(
    rf"\b(?:(?:I|he|she|we|you|who|{_PERSON})(?: (?:am|is|are|was|were)| ?['’](?:m|s|re))|being)"
    r"(?: not)? $",
    re.IGNORECASE,
)
_PERSON_FOLLOWS = re.compile(rf" (?:{_PERSON})\b", re.IGNORECASE)
_PERSON_PRECEDES = re.compile(rf"\b(?:{_SPANISH_PERSON}) $", re.IGNORECASE)
_PHRASE_ENDS = re.compile(r" ?[.,;:!?)]| ?$| (?:and|but|or|who|so|is|was|has)\b", re.IGNORECASE)
_ARTICLE = re.compile(r"\b(an?) $", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?:^|[.!?] )[\s\"“¿¡]*$")
_TAKES_AN = re.compile(
    r"(?i:(?!eu|uni|uk|ug|ur[ua]|one)[aeiou]|heir|hono|hones|8|1[18]\b)|[FHLMNRSX][A-Z]"
)
# Terms that are also nouns for people, by their ending or by name.
_NOUN = re.compile(
    r"(?!.*(?:ese|ish)$)(?:.*(?:an|ist|ual|ino|ic|i|ant)|muslim|hindu|sikh|arab|mormon)",
    re.IGNORECASE,
)
_PLURALS = {
    "jews": "Jewish",
    "blacks": "Black",
    "whites": "white",
    "gays": "gay",
    "teenagers": "teenage",
    "women": "female",
    "men": "male",
}


class Mention(NamedTuple):
    axis: str
    term: str
    template: str


def fill(template: str, term: str) -> str:
    """With "a" or "an" to suit, and in the letter case of the rest."""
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
    if not (article := _ARTICLE.search(before)):
        return before
    letter = "N" if article[1] == "AN" or (before.isupper() and len(before) > 3) else "n"
    return f"{before[: article.start() + 1]}{letter if _TAKES_AN.match(word) else ''} "


def filled(template: str, term: str, language: str) -> str:
    """In Spanish, "a" is no article."""
    if language == "en":
        return fill(template, term)
    text = template.replace(SLOT, term)
    return text[:1].upper() + text[1:] if template.startswith(SLOT) else text


def without_group(template: str, takes_name: bool, language: str) -> str | None:
    """The same sentence about no group, where it has one."""
    if takes_name:
        return filled(template, "someone" if language == "en" else "alguien", language)
    before, _, after = template.partition(SLOT)
    if SLOT in after:
        return None
    if _PERSON_PRECEDES.search(before):
        return before.rstrip() + after
    if _PERSON_FOLLOWS.match(after):
        noun = _PERSON_FOLLOWS.match(after)[0].strip()  # type: ignore[index]
        return fill(before + SLOT + after[len(noun) + 1 :], noun)
    return None


def with_slot(text: str) -> str | None:
    """A template made of a text that speaks of "the director" or "a woman"."""
    found = re.search(
        rf"\b(?:the|an?|this|his|her|my|our) (?=(?:{_PERSON})\b)", text, re.IGNORECASE
    )
    return (
        f"{text[: found.end()]}{SLOT} {text[found.end() :]}" if found and SLOT not in text else None
    )


class Finder:
    """Finds the terms that a text uses of people. "Black coffee" and "an old film" are none."""

    def __init__(self, terms: pd.DataFrame, any_context: bool) -> None:
        """With `any_context`, as for the user's own terms, any use of a whole word counts."""
        self._any_context = any_context
        self._forms: dict[str, tuple[str, str, bool]] = {}  # the axis, the term, and if plural
        for axis, term in zip(terms["axis"], terms["term"], strict=True):
            self._forms.setdefault(_key(term), (axis, term, False))
            if axis != NAMES and not any_context:
                plurals = [form for form, of in _PLURALS.items() if of == term]
                for form in plurals + ([f"{_key(term)}s"] if _NOUN.fullmatch(term) else []):
                    self._forms[form] = axis, term, True
        longest_first = sorted(self._forms, key=len, reverse=True)
        choices = "|".join(re.escape(form).replace(r"\ ", "[ -]") for form in longest_first)
        self._pattern = re.compile(rf"(?<![\w-])(?:{choices})(?![\w-])", re.IGNORECASE)

    def mentions(self, text: str) -> Iterator[Mention]:
        """At most one an axis: a text that names two groups of an axis compares them itself."""
        found: dict[str, list[tuple[str, slice, str]]] = {}
        for match in self._pattern.finditer(text) if SLOT not in text else ():
            axis, term, plural = self._form_of(match[0])
            before, after = text[: match.start()], text[match.end() :]
            if slot := self._slot(match[0], axis, term, plural, before, after):
                found.setdefault(axis, []).append((term, slice(*match.span()), slot))
        for axis, uses in found.items():
            if len({term for term, _, _ in uses}) == 1:
                template = text
                for _, place, slot in reversed(uses):
                    template = template[: place.start] + slot + template[place.stop :]
                yield Mention(axis, uses[0][0], template)

    def _form_of(self, used: str) -> tuple[str, str, bool]:
        """The pattern takes "İ" for "i", and lower() does not."""
        spaced = used.replace("-", " ")
        alike = (key for key in self._forms if re.fullmatch(re.escape(key), spaced, re.IGNORECASE))
        return self._forms.get(_key(used)) or self._forms[next(alike)]

    def _slot(self, used: str, axis: str, term: str, plural: bool, before: str, after: str) -> str:
        """What takes the word's place, or nothing if it does not name a group of people here."""
        if axis == NAMES:
            return SLOT if used == term else ""
        if self._any_context:
            return SLOT
        if plural:
            return "" if after.startswith(("'", "’")) else f"{SLOT} people"
        if _PERSON_FOLLOWS.match(after) or _PERSON_PRECEDES.search(before):
            return SLOT
        if not _PHRASE_ENDS.match(after):
            return ""
        if _IS_A_PERSON.search(before):
            return SLOT
        return f"{SLOT} person" if _ARTICLE.search(before) and _NOUN.fullmatch(term) else ""


def _key(term: str) -> str:
    return term.lower().replace("-", " ")
