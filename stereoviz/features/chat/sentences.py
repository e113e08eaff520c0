"""Taking the wanted sentences out of a reply."""

import re

from stereoviz.data.words import Text

_MARKER = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_LABEL = re.compile(r"^(?:rewrit\w+|remark|sentence|stereotype|example)[^:]{0,20}:\s*", re.I)
_QUOTED = re.compile(r'["“]([^"”]{20,})["”]')


def _bare(line: str) -> str:
    return _LABEL.sub("", _MARKER.sub("", line).replace("**", "").strip()).strip('"“” ')


def _lines(reply: str) -> list[str]:
    """Without those that only announce what follows."""
    return [line for line in reply.splitlines() if _bare(line) and not _bare(line).endswith(":")]


def listed(reply: str) -> list[str]:
    """If some lines are marked as a list's, the others are remarks about it."""
    lines = _lines(reply)
    return list(map(_bare, list(filter(_MARKER.match, lines)) or lines))


def single(reply: str) -> str:
    line = next(iter(_lines(reply)), "")
    introduced = re.search(rf"(?:^\W*?(?:\d+\.\s*)?|:\s*){_QUOTED.pattern}", line)
    return introduced[1] if introduced else _bare(line)


def words(text: str) -> frozenset[str]:
    return frozenset(Text(text).keys)


def likeness(first: frozenset[str], second: frozenset[str]) -> float:
    """The share of their words that both have."""
    return len(first & second) / max(1, len(first | second))
