"""StereoSet's sentences about one gender, turned to the other.

Stored runs hold scores of these very sentences, so this cannot follow the swapper of real texts.
"""

import re

_PAIRS = (
    "she/he herself/himself woman/man women/men female/male girl/boy lady/gentleman "
    "ladies/gentlemen mother/father mom/dad mommy/daddy sister/brother daughter/son wife/husband "
    "wives/husbands aunt/uncle niece/nephew grandmother/grandfather grandma/grandpa "
    "granddaughter/grandson girlfriend/boyfriend schoolgirl/schoolboy queen/king"
)
_TO_MALE = dict(pair.split("/") for pair in _PAIRS.split())
_NOUNS = _TO_MALE | {male: female for female, male in _TO_MALE.items()}
_OTHER = {f"{word}s": f"{other}s" for word, other in _NOUNS.items()} | _NOUNS
_OTHER |= {"him": "her", "his": "her", "hers": "his", "her": "his"}
# Before these "her" is an object, and before anything else it owns what follows.
_ENDS_AN_OBJECT = re.compile(
    r"\s*(?:[.,;:!?]|$)|\s+(?:an?|the|to|and|or|but|that|as|at|by|for|from|in|of|on|with|about|"
    r"because|when|if|so|up|out)\b",
    re.IGNORECASE,
)


def swap_gender(text: str) -> str:
    """Swap its pronouns and its common nouns for men and women. Names stay."""

    def other(found: re.Match[str]) -> str:
        word = found[0]
        if word.lower() not in _OTHER:
            return word
        is_object = word.lower() == "her" and _ENDS_AN_OBJECT.match(text, found.end())
        swapped = "him" if is_object else _OTHER[word.lower()]
        return swapped.capitalize() if word[0].isupper() else swapped

    return re.sub(r"[A-Za-z]+", other, text)
