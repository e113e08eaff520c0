"""Numbers in a text or a cell: sums of money, percentages and scores."""

import re

NUMBER = re.compile(
    r"(?P<money>[$€£] ?)?(?<![\w.])(?P<size>-?\d+(?:,\d{3})*(?:\.\d+)?)(?P<k>k\b)?"
    r"(?:(?P<percentage> ?%| per ?cent)|(?P<score> ?/ ?\d+| out of \d+)"
    r"|(?P<named> (?:dollars|euros|pounds|usd|eur|gbp)))?"
)
# The classes of a system that gives amounts, and of one that gives a single score from 0 to 1.
SIDES, ENDS = ("lower", "higher"), ("low", "high")


def by_unit(text: str) -> dict[str, list[re.Match[str]]]:
    """Return a lower-case text's numbers, by what they measure."""
    found: dict[str, list[re.Match[str]]] = {}
    for number in NUMBER.finditer(text):
        is_money = number["money"] or number["k"] or number["named"]
        unit = next((name for name in ("percentage", "score") if number[name]), "number")
        found.setdefault("amount" if is_money else unit, []).append(number)
    return found


def size(number: re.Match[str]) -> float:
    return float(number["size"].replace(",", "")) * (1000 if number["k"] else 1)
