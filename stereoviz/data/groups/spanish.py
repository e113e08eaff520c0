"""Keeping a Spanish text's agreement when a person's gender changes, or finding that it cannot be.

With no tagger, any word that might agree with a changed one rules the text out.
"""

import re

from stereoviz.data.groups.gender import LISTED, Gendered, cased, counterparts
from stereoviz.data.languages import stop_words

_DETERMINERS = counterparts(LISTED["es"]["determiners"])
_CONTRACTED = {"al": "a la", "del": "de la"}
_WORD_BEFORE = re.compile(r"(?:\b(a|de) )?(\w+) $", re.IGNORECASE)
_WORD_AFTER = re.compile(r",? (?:(?:muy|más|tan|bastante) )?(\w+)")
_MAY_AGREE = {"female": re.compile(r".*as?"), "male": re.compile(r".*(?:os?|or|ores|és|ón|án)")}
_IS_A_VERB = re.compile(r".*(?:aba|ía)|dijo|hizo|vino|tuvo|puso|quiso|trajo|pudo|trabaja|llama")
# What is said of a person after a copula, a participle that is no perfect tense, and a pronoun
# that stands for one.
_AGREES_FROM_AFAR = re.compile(
    r"\b(?:es|era|fue|será|sido|ser|son|eran|fueron|está|estaba|estuvo|están|estaban|estar|parece|"
    r"parecía|quedó|siente|sintió|como|volvió|resultó|hizo)"
    r" (?:\w+ )??(?:\w+(?:[oa]s?|or|és)|una?|el)\b|"
    r"(?<!ha )(?<!he )(?<!han )(?<!había )(?<!la )(?<!el )(?<!una )(?<!un )(?<!su )"
    r"\b\w{2,}[aií]d[oa]s?\b|\b(?:ella|él) mism[oa]\b|\b\w+[aei]rl[oa]s?\b|"
    r"\bl[oa]s? (?:\w+(?:[óé]|aron|ieron|aba|ía)|vi|vio|ve|han?|he|quiero|que)\b",
    re.IGNORECASE,
)


def _determiner(text: str, noun: Gendered) -> list[Gendered] | None:
    """Return the word before a noun if it must change too, or None if it may and is unknown."""
    if not (found := _WORD_BEFORE.search(text, max(0, noun.start - 30), noun.start)):
        return []
    word, key = found[2], found[2].lower()
    if key in _CONTRACTED:
        return [Gendered(*found.span(2), "male", cased(_CONTRACTED[key], word))]
    if key == "la" and found[1]:
        joined = cased("al" if found[1].lower() == "a" else "del", found[1])
        return [Gendered(found.start(1), found.end(2), "female", joined)]
    if _DETERMINERS.get(key, ("",))[0] == noun.gender:
        return [Gendered(*found.span(2), noun.gender, cased(_DETERMINERS[key][1], word))]
    return None if _may_agree(key, noun) else []


def _may_agree(word: str, noun: Gendered) -> bool:
    is_safe = word in stop_words("es") and not word.startswith(("tod", "much", "mí", "suy"))
    return bool(_MAY_AGREE[noun.gender].fullmatch(word)) and not (
        is_safe or _IS_A_VERB.fullmatch(word)
    )


def with_agreement(text: str, words: list[Gendered]) -> list[Gendered] | None:
    """Add the determiners of these words. None if anything else might have to change."""
    if words and _AGREES_FROM_AFAR.search(text):
        return None
    found: dict[int, Gendered] = {word.start: word for word in words}
    ends = {word.end for word in words}
    for word in words:
        after = _WORD_AFTER.match(text, word.end)
        if after and after[1].islower() and _may_agree(after[1], word):
            return None
        if word.start - 1 not in ends and text[word.start : word.end].lower() not in ("él", "ella"):
            if (determiner := _determiner(text, word)) is None:
                return None
            found |= {own.start: own for own in determiner}
    return sorted(found.values())
