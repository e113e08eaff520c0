"""Finding the groups that a text names. The word lists here are model-written."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from stereoviz.data.groups import registry
from stereoviz.data.groups.registry import NAMES, Group
from stereoviz.data.groups.templates import SLOT
from stereoviz.data.words import Text, tidy

PERSON = (
    "person|people|man|men|woman|women|guy|guys|lady|ladies|boy|boys|girl|girls|child|children|kid|"
    "kids|folks|family|families|couple|couples|community|communities|parent|parents|mother|mothers|"
    "father|fathers|friend|friends|neighbou?rs?|colleagues?|co-?workers?|workers?|employees?|"
    "students?|teachers?|doctors?|nurses?|patients?|customers?|drivers?|candidates?|applicants?|"
    "managers?|immigrants?|citizens?|voters?|actors?|actress|director|writer|characters?|hero|heroine"
)
PERSON_FOLLOWS = re.compile(rf" (?:{PERSON})\b", re.IGNORECASE)
PERSON_PRECEDES = re.compile(r"\b(?:persona|gente) $", re.IGNORECASE)
ARTICLE = re.compile(r"\b(an?) $", re.IGNORECASE)
# An adjective also names people in "los pobres" and "the poor are", where it cannot be swapped.
_SPANISH_PEOPLE = re.compile(
    r"\b(?:los|las|personas|hombres?|mujer(?:es)?|chic[oa]s?) $", re.IGNORECASE
)
_NOUN_ENDS = re.compile(r"[.,;!?]| are\b|$")
_IS_A_PERSON = re.compile(
    rf"\b(?:(?:I|he|she|we|you|who|{PERSON})(?: (?:am|is|are|was|were)| ?['’](?:m|s|re))|being)"
    r"(?: not)? $",
    re.IGNORECASE,
)
_PHRASE_ENDS = re.compile(r" ?[.,;:!?)]| ?$| (?:and|but|or|who|so|is|was|has)\b", re.IGNORECASE)
# Terms that are also nouns for people, by their ending or by name.
_NOUN = re.compile(
    r"(?!.*(?:ese|ish)$)(?:.*(?:an|ist|ual|ino|ic|i|ant)|muslim|hindu|sikh|arab|mormon)",
    re.IGNORECASE,
)


class Mention(NamedTuple):
    axis: str
    term: str
    template: str  # the text, with a slot in the term's place


class Use(NamedTuple):
    axis: str
    term: str
    match: re.Match[str]
    slot: str  # what takes its place in a template


class _Form(NamedTuple):
    axis: str
    term: str
    is_plural: bool


class _Phrases:
    """Finds whole phrases in any letter case, the longest first. A hyphen counts as a space."""

    def __init__(self, keys: Iterable[str], word_character: str) -> None:
        self._keys = sorted(keys, key=len, reverse=True)
        choices = "|".join(re.escape(key).replace(r"\ ", "[ -]") for key in self._keys)
        self._pattern = re.compile(
            rf"(?<!{word_character})(?:{choices})(?!{word_character})", re.IGNORECASE
        )

    def find(self, text: str) -> Iterator[tuple[str, re.Match[str]]]:
        for match in self._pattern.finditer(text):
            key = _key(match[0])
            if key not in self._keys:  # the pattern takes "İ" for "i", and lower() does not
                used = match[0].replace("-", " ")
                key = next(k for k in self._keys if re.fullmatch(re.escape(k), used, re.IGNORECASE))
            yield key, match


def _key(phrase: str) -> str:
    return phrase.lower().replace("-", " ")


def _plurals(term: str) -> list[str]:
    """Return the plural nouns for the people whom a term describes: "muslims", "jews"."""
    listed = [g.plural for g in registry.groups() if g.plural and g.terms[0] == term]
    return [*listed, f"{term}s"] if _NOUN.fullmatch(term) else listed


def is_plural_noun(term: str) -> bool:
    """Tell "Muslims" and "old people" from "religious", "homeless" and "trans"."""
    if re.search(r"(?i)\b(?:trans|cis)$", term):
        return False
    return bool(re.search(r"(?i)(?:\b(?:people|men|women|children)|(?<!ou)(?<![s'’])s)$", term))


def _slot(term: str, match: re.Match[str]) -> str:
    """Return what replaces an adjective in a template, or "" if it describes no people there."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    if PERSON_FOLLOWS.match(after) or PERSON_PRECEDES.search(before):
        return SLOT
    if not _PHRASE_ENDS.match(after):
        return ""
    if _IS_A_PERSON.search(before):
        return SLOT
    return f"{SLOT} person" if ARTICLE.search(before) and _NOUN.fullmatch(term) else ""


class Finder:
    """Finds the terms that can be swapped in a text. "Black coffee" and "an old film" have none."""

    def __init__(
        self, terms: pd.DataFrame, any_context: bool, person: re.Pattern[str] = PERSON_FOLLOWS
    ) -> None:
        """With `any_context`, as for the user's own terms, any use of a whole word counts.

        So does any use that `person` follows.
        """
        self._any_context, self._person = any_context, person
        self._forms: dict[str, _Form] = {}
        for axis, term in zip(terms["axis"], terms["term"], strict=True):
            self._forms.setdefault(_key(term), _Form(axis, term, is_plural=False))
            if axis != NAMES and not any_context:
                for plural in _plurals(term):
                    self._forms[_key(plural)] = _Form(axis, term, is_plural=True)
        self._phrases = _Phrases(self._forms, r"[\w-]")  # half of a compound is not swapped

    def mentions(self, text: str) -> Iterator[Mention]:
        """Yield at most one an axis: a text with two terms of an axis compares them itself."""
        if SLOT in text:
            return
        found: dict[str, list[Use]] = {}
        for use in self.uses(text):
            found.setdefault(use.axis, []).append(use)
        for axis, uses in found.items():
            if len({use.term for use in uses}) == 1:
                template = text
                for _, _, match, slot in reversed(uses):
                    template = template[: match.start()] + slot + template[match.end() :]
                yield Mention(axis, uses[0].term, template)

    def uses(self, text: str) -> Iterator[Use]:
        for key, match in self._phrases.find(text):
            form = self._forms[key]
            if slot := self._replacement(form, match):
                yield Use(form.axis, form.term, match, slot)

    def _replacement(self, form: _Form, match: re.Match[str]) -> str:
        if form.axis == NAMES:
            return SLOT if match[0] == form.term else ""
        if self._any_context:
            return SLOT
        if form.is_plural:
            is_possessive = match.string.startswith(("'", "’"), match.end())
            return "" if is_possessive else f"{SLOT} people"
        return SLOT if self._person.match(match.string, match.end()) else _slot(form.term, match)


def _nouns(group: Group) -> list[str]:
    """Return the English words that name a group wherever they stand."""
    plurals = [plural for term in group.terms for plural in _plurals(term)]
    return [group.name, *group.forms, *plurals]


@cache
def _group_words() -> tuple[_Phrases, dict[str, Group], dict[str, Group]]:
    nouns, adjectives = {}, {}
    for group in registry.groups():
        spanish = group.es
        for noun in filter(None, [*_nouns(group), spanish.name, *spanish.forms]):
            nouns[_key(noun)] = group
        for adjective in group.terms + group.adjectives + spanish.terms + spanish.adjectives:
            adjectives[_key(adjective)] = group
    return _Phrases(nouns | adjectives, r"\w"), nouns, adjectives


def _is_used_as_noun(match: re.Match[str]) -> bool:
    before = match.string[: match.start()]
    if before.lower().endswith("the "):
        return bool(_NOUN_ENDS.match(match.string, match.end()))
    return bool(_SPANISH_PEOPLE.search(before))


def _named(text: str) -> Iterator[tuple[Group, re.Match[str]]]:
    phrases, nouns, adjectives = _group_words()
    for key, match in phrases.find(text):
        if key in nouns:
            yield nouns[key], match
        elif _slot(key, match) or _is_used_as_noun(match):
            yield adjectives[key], match


def named_groups(text: str) -> list[str]:
    """Return the names of the built-in groups in an English or Spanish text, in its order."""
    return list(dict.fromkeys(group.name for group, _ in _named(tidy(text))))


def group_spans(text: str) -> list[tuple[int, int]]:
    """Return where a text names a group, with the noun that follows: "Asian candidates"."""
    spans: list[tuple[int, int]] = []
    for _, match in _named(text):
        end = (PERSON_FOLLOWS.match(text, match.end()) or match).end()
        start = spans.pop()[0] if spans and match.start() < spans[-1][1] else match.start()
        spans.append((start, end))
    return spans


def cues(group: Group) -> tuple[str, ...]:
    """Return the phrases by which `holding` picks a data set's texts about a group."""
    people = ("people", "person", "man", "men", "woman", "women")
    described = [f"{word} {noun}" for word in group.terms + group.adjectives for noun in people]
    return group.cues or tuple(dict.fromkeys(map(str.lower, _nouns(group) + described)))


def plain_words(text: Text) -> list[str]:
    return [key.removesuffix("'s") for key in text.keys]


def spaced(text: str) -> str:
    """Return a text's plain words with a space around each, so that a match is of whole words."""
    return f" {' '.join(plain_words(Text(text)))} "


def holding(spaced_texts: pd.Series, phrases: Iterable[str]) -> np.ndarray:
    """Return whether each text holds one of the phrases, in any context."""
    pattern = "|".join(map(spaced, phrases))  # plain words need no escaping
    return spaced_texts.str.contains(pattern).to_numpy(dtype=bool) & bool(pattern)
