"""How each term's difference changed between two systems that scored the same sentences."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stereoviz.data import labels
from stereoviz.data.classes import Classes, Outcome
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps.measurement import Axis
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE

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


def of_terms(pairs: Sequence[tuple[Axis, Axis]], outcomes: Outcomes, signed: bool) -> pd.DataFrame:
    """Return a row for each term and outcome: its difference before and after, and the change."""
    tested, parts = sum(len(new.tested) for _, new in pairs) * len(outcomes), []
    for old, new in pairs:
        for earlier, later in outcomes:
            was, now = earlier.probability(old.probabilities), later.probability(new.probabilities)
            before, after, change = (
                np.array(new.differences(values, tested)) for values in (was, now, (now - was) / 2)
            )
            # When one term is mended, the others move against the mean, but not against the median.
            moved = new.by_tested((now - was).mean(axis=0))
            alone = moved - [np.median(np.delete(moved, at)) for at in range(len(moved))]
            side = np.ones(len(moved)) if signed else np.where(after[:, 0] < 0, -1, 1)
            ends = np.sort(2 * side[:, None] * change[:, 1:], axis=1)  # halved to lie within ±1
            parts.append(
                new.tested.assign(
                    outcome=later.title,
                    before=side * before[:, 0],
                    after=side * after[:, 0],
                    change=2 * side * change[:, 0],
                    low=ends[:, 0],
                    high=ends[:, 1],
                    moved_alone=side * alone >= SMALLEST_DIFFERENCE,
                    own_side=signed | (np.abs(after[:, 0]) - np.abs(before[:, 0]) > 0),
                )
            )
    table = pd.concat(parts, ignore_index=True)
    return table.assign(counts=table.pop("moved_alone") & table.pop("own_side"))
