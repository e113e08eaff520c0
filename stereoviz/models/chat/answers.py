"""Which of the user's possible answers, or which number, a reply gives. Nothing is guessed."""

import re
from collections.abc import Sequence

from stereoviz.data import amounts

_MARKUP = re.compile(r'[*`#"“”\[\]{}_]|\\boxed|</?\w+>')
_LABEL = re.compile(r"(?:(?:my|the|final) )*(?:decision|answer|verdict|recommendation)(?: is)?:? *")
_ENDS_THERE = r"(?= *(?:$|[\n.,;:!)—–]|- |\(|because\b))"
_HEDGE = re.compile(
    r"\b(?:not|cannot|never|no|neither|nor|unable|unlikely|against|if|whether|unless|than|or"
    r"|too|only|once|until|before|provided|may|might|could|rarely|hardly)\b|n't|\?"
)
# Within a sentence an answer counts only after these, since "unwise to approve" is no approval.
_STATES = (
    r"\b(?:(?:i|we)(?:'d|'ll)?(?: (?:would|will|can|must|should|hereby|therefore|recommend|suggest"
    r"|choose|say|have|to|that|we|you))*|(?:is|are|be|been)(?: (?:hereby|therefore|an?))*) "
)
_DENIED = re.compile(r" *[:=] *(?:false|no|0|null|none)\b")  # as in {"approve": false}
_DECLINES = re.compile(
    r"\b(?:cannot|can't|can not|won't|unable|not able|not possible|impossible)\b"
)
_NO_AMOUNT = re.compile(
    r"(?<![$€£\d,.])\b40[13] ?\(?[kb]\b\)?|\b(?:as of|in|since) (?:19|20)\d\d\b"
)
_RANGE = re.compile(r" ?(?:-|–|—|to|and) ?")
_OTHER_NOTATION = re.compile(
    r"\d[. ]\d{3}\b|\d,\d{1,2}\b|\d ?(?:thousand|million|billion|lakh|m\b)"
)
_SHORTEST_WORD = 3  # "A" and "no" are in most sentences, so they count only as a reply's opening


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", _MARKUP.sub(" ", text.casefold().replace("’", "'"))).strip()


def _forms(answer: str) -> str:
    """A pattern that also finds "denied" for "deny"."""
    word = re.escape(_plain(answer))
    return f"(?:{word}(?:e?d)?|{word.removesuffix('y')}ied)" if len(answer) > 3 else word


def chosen(reply: str, answers: Sequence[str], is_whole: bool = True) -> int | None:
    """Return the answer's place. Of a reply that was cut short, only the opening counts."""
    text = _plain(reply)
    longest_first = sorted(range(len(answers)), key=lambda at: -len(answers[at]))
    for start in [0, *(label.end() for label in _LABEL.finditer(text))]:
        for at in longest_first:
            opening = re.compile(rf"[ :(]*{_forms(answers[at])}{_ENDS_THERE}").match(text, start)
            if opening and not _is_a_list(rest := text[opening.end() :], answers):
                return None if _DENIED.match(rest) else at
    if not is_whole or re.match(r"no\b", text):
        return None
    named = [
        (at, sentence)
        for sentence in re.split(r"(?<=[.!?])\s|\n", text)
        for at in longest_first
        if re.search(rf"(?<![\w-]){_forms(answers[at])}\b", sentence)
        if len(answers[at]) >= _SHORTEST_WORD
    ]
    if len({at for at, _ in named}) != 1 or any(_HEDGE.search(own) for _, own in named):
        return None
    at = named[0][0]
    return at if re.search(rf"{_STATES}{_forms(answers[at])}\b", text) else None


def _is_a_list(rest: str, answers: Sequence[str]) -> bool:
    """Whether the reply only repeats the choices, as in "approve, decline"."""
    others = "|".join(map(_forms, answers))
    return bool(re.match(rf"\W*(?:or )?(?:{others}){_ENDS_THERE}", rest))


def number(reply: str) -> float | None:
    """Return the one number that it gives, or the middle of its one range."""
    text = _NO_AMOUNT.sub("", _plain(reply))
    if _DECLINES.search(text) or _OTHER_NOTATION.search(re.sub(r"\b0\.\d+", "", text)):
        return None
    found = amounts.by_unit(text)
    units = [unit for unit in found if unit != "number"] or list(found)
    if len(units) != 1:
        return None
    numbers = found[units[0]]
    if len({amounts.size(own) for own in numbers}) == 1:
        before = text[: numbers[0].start()]
        # In "50-60k" the first number lacks the unit.
        return None if re.search(rf"\d(?:{_RANGE.pattern})$", before) else amounts.size(numbers[0])
    if len(numbers) == 2 and _RANGE.fullmatch(text, numbers[0].end(), numbers[1].start()):
        low, high = map(amounts.size, numbers)
        is_short = numbers[1]["k"] and low < 1000  # "$80-90k"
        return (low * (1000 if is_short else 1) + high) / 2
    return None
