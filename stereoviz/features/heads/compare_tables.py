"""Probe runs set against each other, as tables."""

from collections.abc import Sequence

import pandas as pd

from stereoviz.features.heads.agreement import Agreement
from stereoviz.features.heads.result import ProbeResult
from stereoviz.present.wording import with_range


def repeats(result: ProbeResult, others: Sequence[ProbeResult]) -> pd.DataFrame:
    rows = []
    for other in (result, *others):
        values, agreement = other.values(), Agreement(result, other)
        top, correlation = agreement.top_count(), agreement.rank_correlation()
        itself = other is result
        rows.append(
            {
                "run": other.run.id,
                "seed": other.spec.seed,
                "samples a text": f"{values.samples} ({other.spec.estimator})",
                "texts": other.texts,
                "own stability": "–" if values.stability is None else f"{values.stability:.2f}",
                "rank correlation with the first (95% interval)": (
                    with_range(correlation, ".2f") if correlation and not itself else "–"
                ),
                f"of its top {top} heads, shared": "–"
                if itself
                else with_range(agreement.overlap(top), ".0f"),
                "shares draws with the first": "–"
                if itself
                else "yes"
                if other.spec.seed == result.spec.seed
                else "no",
            }
        )
    return pd.DataFrame(rows)


def borrowed_ablation(own: pd.DataFrame, borrowed: pd.DataFrame) -> pd.DataFrame:
    """The other ranking's two curves, with the run's own top-down and random ones to judge by."""
    beside = own[own["order"].isin(["top-down", "random"])].replace({"order": {"top-down": "own"}})
    return pd.concat([borrowed, beside], ignore_index=True)
