"""What pruning does to a classifier, in sentences and as a table."""

import pandas as pd

from stereoviz.data import corpora
from stereoviz.figures.wording import count_heads, with_interval, with_range
from stereoviz.runs.accuracy_result import AccuracyResult
from stereoviz.runs.intervals import Estimate

CAVEAT = "If the classifier was trained on these texts, its accuracy on new ones will be lower."


def full_model(result: AccuracyResult) -> str:
    label, accuracy = corpora.describe(result.spec.data).classes[1], result.accuracy(0)
    standing = "reliably below" if accuracy.high < result.majority else "not reliably above"
    doubt = (
        f" That is {standing} the {result.majority:.0%} of always giving the commoner label, so it "
        "may classify something else. If so, ignore its accuracy, and judge pruning by the "
        "verdicts that it changes."
    )
    return (
        f"Reading its class “{result.spec.positive_class}” as the label “{label}”, the "
        f"classifier's accuracy on {result.texts} texts is {with_interval(accuracy, '.1%')}."
    ) + doubt * (accuracy.low <= result.majority)


def pruned(result: AccuracyResult, k: int) -> str:
    change = _in_points(result.change(k))
    effect = "changes by" if change.excludes_zero else "does not reliably change:"
    return (
        f"With {count_heads(k)} removed, the classifier's accuracy {effect} "
        f"{with_range(change, '+.1f')} points, and {with_range(result.unchanged(k), '.0%')} of its "
        "verdicts stay the same."
    )


def _in_points(change: Estimate) -> Estimate:
    return Estimate(*(100 * part for part in change))


def table(result: AccuracyResult) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "heads pruned": k,
            "accuracy (95% interval)": with_range(result.accuracy(k), ".1%"),
            "change, in points": with_range(_in_points(result.change(k)), "+.1f") if k else "–",
            "verdicts unchanged": with_range(result.unchanged(k), ".0%") if k else "–",
        }
        for k in result.points
    )
