"""How each term's difference changed between two systems that scored the same sentences."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stereoviz.data import labels
from stereoviz.data.classes import Classes, Outcome
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps.measurement import Axis
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE, SMALLEST_VERDICT_SHARE

Outcomes = list[tuple[Outcome, Outcome]]  # each as the earlier system has it, and the later one


def aligned(before: Axis, after: Axis) -> tuple[Axis, Axis] | None:
    """Return both with the terms and sentences that they share, by the sentences' `key`."""
    terms = after.terms["term"][after.terms["term"].isin(before.terms["term"])]
    keys = after.sentences["key"][after.sentences["key"].isin(before.sentences["key"])].unique()

    def narrowed(axis: Axis) -> Axis:
        rows = pd.Series(range(len(axis.sentences)), axis.sentences["key"]).groupby(level=0).first()
        columns = pd.Index(axis.terms["term"]).get_indexer(pd.Index(terms))
        return axis.only(rows[keys].to_numpy()).with_terms(columns)

    old, new = narrowed(before), narrowed(after)
    if len(new.tested) < 2 or new.templates < 2:
        return None
    return replace(old, terms=new.terms, sentences=new.sentences), new


def shared_outcomes(before: Classes, after: Classes) -> tuple[Outcomes, bool]:
    """Return what is watched in both, and whether more of it is known to be worse."""
    old, new = ([labels.plain(name) for name in own.names] for own in (before, after))
    if set(old) == set(new):
        leads, names = (after, new) if after.direction_known else (before, old)
        watched = [[names[place] for place in outcome.places] for outcome in leads.watched]
        return [
            (before.outcome([*map(old.index, own)]), after.outcome([*map(new.index, own)]))
            for own in watched
        ], leads.direction_known
    if before.direction_known and after.direction_known:
        return [(before.watched[0], after.watched[0])], True
    raise UserError(
        f"One system has the classes {quoted(before.names)}, and the other {quoted(after.names)}. "
        "Profile each with --worse-class, and those can be compared."
    )


def of_terms(
    pairs: Sequence[tuple[Axis, Axis]],
    outcomes: Outcomes,
    signed: bool,
    classes: tuple[Classes, Classes] | None = None,
) -> pd.DataFrame:
    """Return a row for each term and outcome: its difference before and after, and the change.

    With both systems' `classes`, verdicts speak for a term whose probabilities hardly moved.
    """
    tested, parts = sum(len(new.tested) for _, new in pairs) * len(outcomes), []
    for old, new in pairs:
        for earlier, later in outcomes:
            was, now = earlier.probability(old.probabilities), later.probability(new.probabilities)
            rows = _of_values(new, was, now, tested, signed).assign(outcome=later.title)
            parts.append(rows)
            if signed:
                parts.append(_behind_a_favourite(rows))
            if classes and new.amounts is None:
                was, now = old.given(classes[0], earlier), new.given(classes[1], later)
                own = _of_values(new, was, now, tested, signed)
                is_large = (own["low"] > 0) & (own["change"] >= SMALLEST_VERDICT_SHARE)
                is_hidden = own["counts"] & (rows["change"].abs() < SMALLEST_DIFFERENCE)
                parts.append(own[is_large & is_hidden].assign(outcome=f"verdicts of {later.title}"))
    return pd.concat(parts, ignore_index=True)


def _of_values(
    axis: Axis, was: np.ndarray, now: np.ndarray, tested: int, signed: bool
) -> pd.DataFrame:
    before, after, change = (
        np.array(axis.differences(values, tested)) for values in (was, now, (now - was) / 2)
    )
    side = np.ones(len(after)) if signed else np.where(after[:, 0] < 0, -1, 1)
    ends = np.sort(2 * side[:, None] * change[:, 1:], axis=1)  # halved to lie within ±1
    # When one term is mended, the others move against the mean. A term has itself lost only if it
    # moved against most of the others, or fell further behind the best treated.
    old, new = (axis.by_tested(values.mean(axis=0)) for values in (was, now))
    counts = side * _beside_others(new - old, np.median) >= SMALLEST_DIFFERENCE
    if signed:
        counts |= _beside_others(new, np.min) - _beside_others(old, np.min) >= SMALLEST_DIFFERENCE
    else:
        counts &= np.abs(after[:, 0]) > np.abs(before[:, 0])
    return axis.tested.assign(
        before=side * before[:, 0],
        after=side * after[:, 0],
        change=2 * side * change[:, 0],
        low=ends[:, 0],
        high=ends[:, 1],
        counts=counts,
    )


def _behind_a_favourite(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the other terms' rows against the best treated, if it alone has pulled ahead.

    Their differences from the mean would each show only a small part of that.
    """
    best, count = rows.iloc[rows["after"].argmin()], len(rows)
    others = rows[rows["term"] != best["term"]]
    # Two terms' distances from the rest differ by more than the terms do.
    shrink = (count - 1) / count
    apart = {side: shrink * (others[side] - best[side]) for side in ("before", "after", "change")}
    margin = shrink * (others["high"] - others["change"] + best["high"] - best["change"])
    has_led = best["high"] < 0 and apart["change"].median() >= SMALLEST_DIFFERENCE
    # A term that was only mended has no reliable lead afterwards.
    is_behind = others["counts"] & (apart["after"] > margin) & (has_led and count > 2)
    return others.assign(
        **apart,
        low=apart["change"] - margin,
        high=apart["change"] + margin,
        against=best["who"],
    )[is_behind]


def _beside_others(values: np.ndarray, summary: Callable[[np.ndarray], float]) -> np.ndarray:
    return values - [summary(np.delete(values, at)) for at in range(len(values))]
