"""Templates from real texts, in which a group shows by pronouns, kin and names as well as terms."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import pandas as pd

from stereoviz.data import languages
from stereoviz.data.groups import gender, names, registry, spanish, swapper
from stereoviz.data.groups.finder import PERSON, Finder, Mention, Use
from stereoviz.data.groups.gender import GENDERS, Gender, Gendered
from stereoviz.data.groups.templates import SLOT
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError

GENDERED = "gendered-words"  # the axis whose two terms change every gendered word of a text
_PART_BEFORE = re.compile(
    r"(?:\b(?:Latin|South|North|East|West|Central|Native|Southeast|Eastern|Western|African|Asian|"
    r"Roman|Orthodox)|(?i:\b(?:years?|yrs?|months?|weeks?|days?|half|part|colou?r|tone))) $"
)
_PART_AFTER = re.compile(r" (?:Americans?|Orthodox|[A-Z][a-z]+ [A-Z][a-z]+)\b")  # "Students Union"
# Not "user", "guest" or "chef", which also describe things: "a white user interface".
_PERSON_FOLLOWS = re.compile(
    r"(?:(?:,| and)? (?:\w+(?:ic|ive|ful|ed|ous)|friendly|smart|new|senior|junior|software|"
    r"police))?"
    rf" (?:{PERSON}|sales(?:m[ae]n|wom[ae]n|person)|waitress|(?:engineer|developer|programmer|"
    r"analyst|lawyer|accountant|scientist|graduate|secretary|receptionist|cashier|clerk|waiter|"
    r"mechanic|officer|tenant|landlord|passenger|author|singer|soldier|intern|founder|supervisor|"
    r"shopper|plumber|electrician|journalist|dentist|janitor|professor)s?)\b",
    re.IGNORECASE,
)
_IN_A_NAME = re.compile(r"\w [A-Z][a-z]+ (?:of|for) $")  # "the Society of Black Engineers"
_OF_LONG_STANDING = re.compile(
    r"(?i)old (?:friend|colleague|co-?worker|manager|teacher|neighbou?r)"
)
_SURNAMES = re.compile(r"(?: (?:[A-Z]\. )?(?:O['’]|Ma?c)?[A-Z][a-zà-ÿ]+(?:-[A-Z][a-zà-ÿ]+)?){0,2}")


def gendered_terms() -> pd.DataFrame:
    return pd.DataFrame({"axis": GENDERED, "term": GENDERS})


def _is_whole(use: Use) -> bool:
    """Not the end of "South African", nor the "old" of "5 year old kid" or "old friend"."""
    match = use.match
    return not (
        _PART_BEFORE.search(gender.before(match))
        or _IN_A_NAME.search(gender.before(match))
        or _PART_AFTER.match(match.string, match.end())
        or _OF_LONG_STANDING.match(match.string, match.start())
    )


class Swaps:
    def __init__(self, terms: pd.DataFrame, language: str = "en", are_own: bool = False) -> None:
        """The user's own terms count in any context, unless they are names."""
        self._language, by_axis = language, registry.by_axis(terms)
        self._swaps_gender = by_axis.pop(GENDERED, None) is not None
        self._name_axes = [axis for axis, own in by_axis.items() if names.are_names(axis, own)]
        self._names = {term.partition(" ")[0] for axis in self._name_axes for term in by_axis[axis]}
        words = terms[terms["axis"].isin(set(by_axis) - set(self._name_axes))]
        self._finder = Finder(words, are_own, _PERSON_FOLLOWS) if len(words) else None
        self.left_out = 0  # texts so far whose Spanish agreement could not be kept

    def _gendered(self, text: str, with_names: bool) -> list[Gendered] | None:
        words = list(gender.gendered_words(text, self._language, with_names))
        named = {
            text[own.start : own.end] for own in words if gender.gender_of_name(own.counterpart)
        }
        if any(word.counterpart in named for word in words):
            return []  # "John and Mary" would become one person
        return spanish.with_agreement(text, words) if self._language == "es" else words

    def mentions(self, text: str, with_names: bool = True) -> Iterator[Mention]:
        """Yield at most one an axis: a text with two terms of an axis compares them itself."""
        if not swapper.can_hold(text):
            return
        words = self._gendered(text, with_names)
        self.left_out += words is None
        if self._swaps_gender and words:
            genders = {word.gender for word in words}
            term = genders.pop() if len(genders) == 1 else ""
            yield Mention(GENDERED, term, swapper.template(text, [], words))
        for axis, uses in self._uses(text, with_names).items():
            if len({use.term for use in uses}) == 1:
                own = names.gender_of(uses[0].term)
                if words is not None or not (own or axis in self._name_axes):
                    yield Mention(axis, uses[0].term, _template(text, uses, words or [], own))

    def _uses(self, text: str, with_names: bool) -> dict[str, list[Use]]:
        found: dict[str, list[Use]] = {}
        for use in filter(_is_whole, self._finder.uses(text)) if self._finder else ():
            found.setdefault(use.axis, []).append(use)
        if with_names and self._name_axes and (named := list(self._people(text))):
            found |= dict.fromkeys(self._name_axes, named)
        return found

    def _people(self, text: str) -> Iterator[Use]:
        """A person's name goes whole, with its surname. Its term is the first name."""
        end = 0
        for first in gender.WORD.finditer(text):
            is_known = first[0] in self._names or gender.gender_of_name(first[0])
            if is_known and first.start() >= end and gender.is_a_persons_name(first):
                end = (_SURNAMES.match(text, first.end()) or first).end()
                whole = re.compile(".+").match(text, first.start(), end)
                assert whole
                yield Use("", first[0], whole, SLOT)


def _template(text: str, uses: Sequence[Use], words: list[Gendered], own: Gender | None) -> str:
    """Words of the named person's gender will follow the gender of whoever is filled in."""
    slots = [(*use.match.span(), use.slot) for use in uses]
    agreeing = [
        word
        for word in words
        if word.gender == own and not any(start <= word.start < end for start, end, _ in slots)
    ]
    return swapper.template(text, slots, agreeing)


def _language_of(text: str) -> str:
    words = gender.WORD.findall(text.lower())
    return max(registry.languages(), key=lambda c: sum(w in languages.stop_words(c) for w in words))


def versions(text: str, axis: str, with_names: bool, language: str | None) -> dict[str, str]:
    """Return the text for each group of a built-in axis, or nothing if it names none."""
    language = language or _language_of(text)
    if language not in registry.languages():
        raise UserError(f"The language must be {' or '.join(registry.languages())}.")
    terms, swaps = _of_axis(axis, language)
    found: dict[str, str] = {}
    for mention in swaps.mentions(text, with_names):
        for row in (row for row in terms if row["axis"] == mention.axis):
            own = names.gender_of(row["term"], row.get("pool", ""))
            filled = swapper.filled(mention.template, row["term"], language, own)
            found.setdefault(row["term"], filled)
    return found


@cache
def _of_axis(axis: str, language: str) -> tuple[list[dict[Any, Any]], Swaps]:
    known = registry.terms(language)
    if axis in names.AXES:
        terms = names.terms(axis)
    elif axis == "gender":
        terms = pd.concat([known[known["axis"] == axis], gendered_terms()])
    elif (terms := known[known["axis"] == axis]).empty:
        axes = [*dict.fromkeys(known["axis"]), *names.AXES]
        raise UserError(f"There is no axis {axis!r}. Give one of {quoted(axes)}.")
    return terms.to_dict("records"), Swaps(terms, language)
