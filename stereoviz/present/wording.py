"""Numbers and durations as people read them."""

import re
from collections.abc import Iterable, Sequence

from stereoviz.runs.manifest import digest
from stereoviz.stats.intervals import Estimate

_FEW_ITEMS = 30


def with_interval(estimate: Estimate, style: str = ".3f") -> str:
    value, low, high = (number(part, style) for part in estimate)
    return f"{value} (95% interval {low} to {high})"


def with_range(estimate: Iterable[float], style: str = ".1f") -> str:
    """The short form, for a column whose heading says what the range is."""
    return "{} ({} to {})".format(*(number(part, style) for part in estimate))


def number(value: float, style: str) -> str:
    """A small value keeps its sign when it rounds to zero; an exact zero has none."""
    return format(value + 0.0, style if value else style.lstrip("+")).replace("-", "−")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} minutes"
    if seconds < 48 * 3600:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 86400:.0f} days"


def literal(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([!-/:-@[-`{-~])", r"\\\1", " ".join(text.splitlines()).lstrip())


def counted(count: int, noun: str) -> str:
    """For a noun whose plural ends in an added s."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def agreeing(count: int, singular: str, plural: str) -> str:
    """The form of a verb whose subject is this count."""
    return singular if count == 1 else plural


def count_heads(count: int) -> str:
    return counted(count, "head")


def percent(probability: float) -> str:
    """Never 0% or 100%, which no detector can claim."""
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "under 1%" if probability < 0.01 else "over 99%"


def pruned_or_full(heads: Sequence[str]) -> str:
    """The tag tells apart masks of one size, such as a replaced curve's and its successor's."""
    tag = digest(sorted(heads))[:4]
    return f"{count_heads(len(heads))} pruned (mask {tag})" if heads else "full model"


def few_items(counts: Iterable[int]) -> str:
    if min(counts) >= _FEW_ITEMS:
        return ""
    return f"Where n is below {_FEW_ITEMS}, even the intervals are unreliable: draw no conclusion."
