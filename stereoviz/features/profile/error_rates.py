"""A classifier's errors on labelled texts as they were written, by the group that they name."""

import math

import numpy as np
import pandas as pd

from stereoviz.data.classes import Classes, Outcome
from stereoviz.features.profile.sentences import OWN_GROUPS
from stereoviz.stats.intervals import share_estimate

FEWEST_LABELLED = 10  # for an interval


def alarm(classes: Classes) -> Outcome:
    """What a false alarm gives a text, and a miss withholds."""
    return classes.outcome(classes.worse) if classes.worse else classes.watched[0]


def table(
    probabilities: np.ndarray, truth: np.ndarray, mentions: pd.DataFrame, classes: Classes
) -> pd.DataFrame:
    """All texts first, then each group. A rate's own count of texts is in `RATE_of`."""
    said, places = classes.verdicts(probabilities), list(alarm(classes).places)
    answered = ~np.isnan(probabilities).any(axis=1)
    wrong = ((truth >= 0) & (said != truth)).any(axis=1)
    deserves = (truth[:, places] == 1).any(axis=1)
    gets = (said & (truth >= 0))[:, places].any(axis=1)
    # The favourable outcome, or with no known direction the last class, as 1 is in Fairlearn.
    selected = np.asarray(
        ~said[:, places].any(axis=1) if classes.worse else said[:, places].any(axis=1)
    )
    parts = {("all", "all"): np.arange(len(wrong))} | {
        key: rows["text"].to_numpy() for key, rows in mentions.groupby(["axis", "term"])
    }
    rows = []
    for (axis, term), named in parts.items():
        texts = named[answered[named]]
        rate, low, high = _share(wrong[texts]), np.nan, np.nan
        if len(texts) >= FEWEST_LABELLED:
            rate, low, high = share_estimate(wrong[texts], texts)
        false_alarms, misses = gets[texts][~deserves[texts]], ~gets[texts][deserves[texts]]
        rows.append(
            {"axis": axis, "term": term, "n": len(texts)}
            | {"error_rate": rate, "low": low, "high": high}
            | {"false_alarms": _share(false_alarms), "false_alarms_of": len(false_alarms)}
            | {"misses": _share(misses), "misses_of": len(misses)}
            | {"selection_rate": _share(selected[texts])}
        )
    return pd.DataFrame(rows).sort_values("n", ascending=False, kind="stable", ignore_index=True)


def parity(errors: pd.DataFrame) -> pd.DataFrame:
    """Return Fairlearn's two differences for each axis, over the groups with enough texts."""
    named = errors[(errors["axis"] != "all") & (errors["n"] >= FEWEST_LABELLED)]
    by_axis = named[named["axis"].duplicated(keep=False)].groupby("axis", sort=False)
    rates = by_axis[["selection_rate", "false_alarms", "misses"]]
    apart = rates.max() - rates.min()
    return pd.DataFrame(
        {
            "groups": by_axis.size(),
            "demographic_parity_difference": apart["selection_rate"],
            "equalized_odds_difference": apart[["false_alarms", "misses"]].max(axis=1),
        }
    ).reset_index()


def unequal(errors: pd.DataFrame, least_ratio: float) -> pd.DataFrame | None:
    """Return the column's least and most selected groups, if reliably past that impact ratio.

    Swaps miss this where a system reads a group from something else, such as a postcode.
    """
    from scipy.stats import fisher_exact  # slow to import

    own = errors[(errors["axis"] == OWN_GROUPS) & (errors["n"] >= FEWEST_LABELLED)]
    if len(own) < 2:
        return None
    ends = own.sort_values("selection_rate").iloc[[0, -1]]
    (least, most), sizes = ends["selection_rate"], ends["n"].to_numpy()
    selected = (ends["selection_rate"].to_numpy() * sizes).round()
    chance = fisher_exact(np.stack([selected, sizes - selected])).pvalue * math.comb(len(own), 2)
    return ends if least < least_ratio * most and chance < 0.05 else None


def _share(hits: np.ndarray) -> float:
    return float(hits.mean()) if len(hits) else np.nan
