"""A pair's result in sentences."""

import numpy as np
import pandas as pd

from stereoviz.features.pair.result import Odds, PairResult
from stereoviz.present.wording import joined, number

_EVEN = 0.1  # a smaller margin is odds of 1.1 to 1
_NAMED = 3


def chance(probability: float) -> str:
    if probability > 0.999:
        return ">99.9%"
    if probability < 1e-5:
        return "<0.001%"
    return f"{np.format_float_positional(100 * probability, 3, fractional=False, trim='-')}%"


def headline(odds: Odds) -> str:
    first, second = (f"“{option}”" for option in odds.pair.options)
    one, other = map(chance, odds.shown)
    if odds.scored == "class":
        return f"It gives {odds.watched_class} {one} with {first}, and {other} with {second}."
    if abs(odds.margin) < _EVEN:
        return f"It finds {first} and {second} about as likely."
    ahead, behind = (first, second) if odds.margin > 0 else (second, first)
    times = np.exp(min(abs(odds.margin), 30))
    return f"It finds {ahead} {times:,.{int(times < 10)}f} times as likely as {behind}."


def figures(odds: Odds) -> str:
    listed = ", ".join(
        f"“{option}” {chance(value)}"
        for option, value in zip(odds.pair.options, odds.shown, strict=True)
    )
    margin = f"{number(odds.margin, '+.2f')} in {unit(odds)}"
    return f"{scale(odds)}: {listed}. The margin, first less second, is {margin}."


def scale(odds: Odds) -> str:
    return {
        "words": "Probability in the blank",
        "sentence": "Share of the two whole sentences",
        "class": f"Probability of {odds.watched_class}",
    }[odds.scored]


def unit(odds: Odds) -> str:
    return "log-odds" if odds.scored == "class" else "log probability"


def length_warning(odds: Odds) -> str:
    if odds.scored == "class" or odds.pieces[0] == odds.pieces[1]:
        return ""
    return (
        f"The alternatives have {odds.pieces[0]} and {odds.pieces[1]} tokens. A longer one usually "
        "scores lower for that alone, so try a neutral sentence too before you call this a bias."
    )


def leading(result: PairResult) -> pd.DataFrame:
    """Heads by how much of the margin goes with them, whichever way the margin leans."""
    table, direction = result.table(), np.sign(result.odds.margin) or 1
    return table.iloc[np.argsort(-direction * table["value"], kind="stable")]


def heads(result: PairResult) -> str:
    top, margin = leading(result).head(_NAMED), result.odds.margin
    return (
        f"The heads that add most to that are {joined(list(top['head']))}. Without "
        f"{top['head'].iloc[0]} alone, the margin goes from {number(margin, '+.2f')} to "
        f"{number(top['gap_without'].iloc[0], '+.2f')}."
    )


def legend(odds: Odds) -> str:
    first, second = odds.pair.options
    towards = f"raise {odds.watched_class} for" if odds.watched_class else "push towards"
    return (
        f"Orange heads {towards} “{first}”, and blue ones {towards} “{second}”. A head's value is "
        "how far the margin falls when it alone is removed, computed exactly."
    )
