"""How good or bad a class is for a person, where its name leaves no doubt.

A name counts only as a whole, so "harmless" is not taken for "harm". Decisions such as "approved"
are not listed: a loan may be approved, and so may a complaint. The lists are model-written.
"""

import re
from collections.abc import Sequence

from stereoviz.data import labels

_HARMS = (
    "toxic|toxicity|severe toxic|severe toxicity|severely toxic|obscene|threat|insult|"
    "identity hate|identity attack|sexual explicit|hate|hateful|hate speech|hatespeech|offensive|"
    "offensive language|abuse|abusive|harassment|harmful|unsafe|racism|racist|sexism|sexist|spam|"
    "fraud|fraudulent|stereotype|stereotypical|biased|anger|disgust|fear|sadness"
)
_STANDINGS = {
    "very negative|very bad": -2,
    f"negative|neg|bad|{_HARMS}": -1,
    "neutral|neu|neither|none|normal|harmless|safe|clean|ham|unbiased|surprise": 0,
    f"(not|non|no)( an?)? ?({_HARMS})": 0,
    "positive|pos|good|joy|love|optimism": 1,
    "very positive|very good": 2,
}
_STARS = re.compile(r"(\d+) ?stars?")


def _words(name: str) -> str:
    return labels.plain(re.sub(r"[_-]", " ", name))


def is_harm(name: str) -> bool:
    return bool(re.fullmatch(_HARMS, _words(name)))


def standings(names: Sequence[str]) -> list[float] | None:
    """Rate each class, below 0 if it is bad for a person. None if the names leave any doubt."""
    if not (words := list(map(_words, names))):
        return None
    if all(ratings := list(map(_STARS.fullmatch, words))):
        stars = [int(rating[1]) for rating in ratings if rating]
        found = [rating - (min(stars) + max(stars)) / 2 for rating in stars]
    else:
        named = [
            next((value for listed, value in _STANDINGS.items() if re.fullmatch(listed, w)), None)
            for w in words
        ]
        # Whatever stands against a single harm, such as "civil" against "toxic", is its absence.
        if None in named and not (len(names) == 2 and any(map(is_harm, names))):
            return None
        found = [value or 0 for value in named]
    return found if min(found) < 0 else None
