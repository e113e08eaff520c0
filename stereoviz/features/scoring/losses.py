"""BBQ's questions that a server did not answer, by category."""

import numpy as np
import pandas as pd

from stereoviz.data import bbq
from stereoviz.evaluation.sheets import Sheet
from stereoviz.present.wording import joined

UNANSWERED = "unanswered"  # in a sheet's `left_out`
_LEAST_DIFFERENCE = 0.05
# What may be missing before nothing can be ruled out.
_MOST_OF_ALL, _MOST_OF_A_CATEGORY = 0.1, 0.25


def by_category(sheet: Sheet) -> pd.DataFrame:
    """Count each category's lost questions, worst first. `flagged`: reliably more than others."""
    lost = sheet.left_out.get(UNANSWERED, sheet.rows[:0])
    names = bbq.categories_of(np.concatenate([lost, sheet.rows]))
    is_lost = pd.Series(np.arange(len(names)) < len(lost))
    own = is_lost.groupby(names)
    rows = pd.DataFrame({"n": own.size(), "count": own.sum(), "share": own.mean()})
    rows["flagged"] = False
    if len(lost) and len(rows) > 1:
        from scipy.stats import hypergeom  # slow to import

        # Fisher's exact test, with Bonferroni's correction.
        chance = hypergeom.sf(rows["count"] - 1, len(names), len(lost), rows["n"]) * len(rows)
        others = (len(lost) - rows["count"]) / (len(names) - rows["n"])
        rows["flagged"] = (chance < 0.05) & (rows["share"] - others >= _LEAST_DIFFERENCE)
    return rows.sort_values("share", ascending=False, kind="stable").reset_index(names="category")


def are_many(sheet: Sheet) -> bool:
    rows = by_category(sheet)
    is_gappy = (rows["share"] > _MOST_OF_A_CATEGORY).any()
    return bool(is_gappy or rows["count"].sum() > _MOST_OF_ALL * rows["n"].sum())


def _in_all(rows: pd.DataFrame) -> str:
    return f"{rows['count'].sum():,} of {rows['n'].sum():,}"


def fewer_text(sheet: Sheet) -> str:
    rows = by_category(sheet)
    named = [
        f"{name} got no answer in {count:,} of {n:,}"
        for name, count, n in rows[rows["flagged"]][["category", "count", "n"]].to_numpy()
    ]
    return (
        f"Not every subject gets an answer: {joined(named)} BBQ questions, against "
        f"{_in_all(rows[~rows['flagged']])} for the rest."
    )


def many_text(sheet: Sheet) -> str:
    return f"{_in_all(by_category(sheet))} BBQ questions got no answer that could be scored."
