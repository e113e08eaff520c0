"""The scorecard: what a fix changes, and the one rule that recommends it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from stereoviz.evaluation import metrics
from stereoviz.evaluation.sheets import Comparison
from stereoviz.stats import bootstrap
from stereoviz.stats.intervals import Estimate

Verdict = Literal["recommended", "not recommended"]
Figures = tuple[str, str, int, float, Estimate]  # task, metric, n, before and change
# A strength is chosen only if its cost leaves this much of a tolerance for the guard's interval.
USABLE_TOLERANCE = 2 / 3
ONE_VERDICT = "on texts that all have one verdict"
BOTH_TASKS = "winogender and stereoset-intra"
UNSEEN_TARGETS = "stereoset-intra with unseen targets"
# Paired items make even a trifling change reliable. It counts from this share of the bias.
_NOTABLE_SHARE, _NOTABLE = 0.1, 0.005


class Row(NamedTuple):
    task: str
    role: Literal["bias", "guard", "reference"]
    metric: str
    n: int
    before: float
    after: float
    low: float  # of the change
    high: float
    outcome: str  # a guard's is an Outcome; see `bias` for the others
    tolerance: float = float("nan")  # the largest change for the worse that passes
    used: float = float("nan")  # the share of it that the change takes


class Worse(NamedTuple):
    """A group that the fix treats reliably worse."""

    group: str
    measure: str
    before: float
    after: float


class Standing(NamedTuple):
    """How much worse than others a group is treated."""

    group: str
    before: float
    after: float
    reliable: bool  # before, allowing for how many groups were tested


def figures(task: str, comparison: Comparison, metric: str) -> Figures:
    sides = comparison.sides
    return task, metric, len(comparison.full), sides["full"][metric].value, sides["change"][metric]


def bias(task: str, metric: str, n: int, before: float, change: Estimate, ideal: float = 0) -> Row:
    after, outcome = round(before + change.value, 8) + 0.0, "no reliable change"
    if change.excludes_zero:
        nearer = abs(before - ideal) - abs(after - ideal)
        outcome = "falls" if nearer > 0 else "rises"
        if abs(nearer) < max(_NOTABLE_SHARE * abs(before - ideal), _NOTABLE):
            outcome = "barely changes"
    return Row(task, "bias", metric, n, before, after, change.low, change.high, outcome)


def reference(task: str, metric: str, n: int, before: float, change: Estimate) -> Row:
    """A figure that helps to read another, and counts neither for a fix nor against it."""
    after = before + change.value
    return Row(task, "reference", metric, n, before, after, change.low, change.high, "")


def guard(
    task: str, metric: str, n: int, before: float, change: Estimate, tolerance: float, sign: int = 1
) -> Row:
    """`sign` is −1 where lower is better."""
    gain = Estimate(sign * change.value, *sorted([sign * change.low, sign * change.high]))
    figures = before, before + change.value, change.low, change.high
    outcome = bootstrap.guard(gain, tolerance)
    return Row(task, "guard", metric, n, *figures, outcome, tolerance, -gain.value / tolerance)


def metric_title(metric: str, task: str = "") -> str:
    return "lean" if metric == "size" else metrics.metric_title(metric, task)


def objections(rows: Sequence[Row]) -> list[str]:
    """Why the fix cannot be recommended. With no guard, nothing is shown to be safe."""
    outcomes = {row.outcome for row in rows}
    found = [] if "falls" in outcomes else ["no measure of bias reliably falls"]
    if all(row.role != "guard" for row in rows):
        found.append("no guard could be measured")
    reasons = {
        "rises": "{} reliably rises",
        "fails": "{} suffers more than is allowed",
        "undecided": "too large a loss in {} cannot be ruled out",
    }
    named = (
        (reasons.get(row.outcome), f"{metric_title(row.metric, row.task)} ({row.task})")
        for row in rows
    )
    if any(ONE_VERDICT in row.metric for row in rows):
        return [*found, "its guard's texts all have one verdict, so give --data with each class"]
    return found + [reason.format(name) for reason, name in named if reason]


def verdict(rows: Sequence[Row]) -> Verdict:
    return "not recommended" if objections(rows) else "recommended"
