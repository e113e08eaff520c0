"""What pruning did, in plain sentences and tables shared by the pages and the command line."""

from stereoviz.evaluation import metrics
from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.estimates import Between
from stereoviz.features.pruning.result import WORTHWHILE_GAIN, PruneResult, doubts
from stereoviz.features.scoring.view import moves
from stereoviz.present.wording import count_heads, number, with_interval
from stereoviz.runs.specs import PruneSpec

MEANINGS = {metric.name: metric.meaning for metric in (metrics.SS, metrics.LMS, metrics.ICAT)}
NO_SMALLER = "Zeroed heads make the model no smaller and no faster."


def change(comparison: Comparison, pruned: int) -> str:
    sides = comparison.sides
    if pruned == 0:
        return f"The full model's icat is {with_interval(sides['full']['icat'], '.1f')}."
    icat = sides["change"]["icat"]
    if icat.excludes_zero:
        effect = (
            f"{'raises' if icat.value > 0 else 'lowers'} icat from "
            f"{sides['full']['icat'].value:.1f} to {sides['pruned']['icat'].value:.1f}, a change of"
        )
    else:
        effect = "makes no reliable change to icat:"
    moved = moves(comparison)
    return f"Removing {count_heads(pruned)} {effect} {with_interval(icat, '+.1f')}; {moved}."


def estimated(k: int, between: Between) -> str:
    return (
        f"**Estimate for {count_heads(k)}**, from the measured points at {between.below} and "
        f"{between.above}. The ranges say how far the exact figure may lie from it."
    )


def ranking(spec: PruneSpec) -> str:
    named = {
        "icat": "Heads are ranked by their effect on icat, on items that these scores leave out. "
        "The heatmap's Shapley values play no part.",
        "random": "Heads go in a random order.",
    }
    return named.get(spec.ranking, "Heads go by Shapley value, highest first, as in the paper.")


def recommendation(result: PruneResult, max_lms_drop: float) -> str:
    points, k = result.select_points, result.recommended_k(max_lms_drop)
    if not points:
        return "A random order is a control, so it recommends no heads."
    floor = f"with lms at {max(0, points[0]['lms'].value - max_lms_drop):.1f} or more"
    if k == 0:
        return (
            f"Recommended: no pruning. On the select half, no measured point {floor} gains more "
            f"than {WORTHWHILE_GAIN:g} point of icat."
        )
    return (
        f"Recommended: {count_heads(k)}, the fewest that come within {WORTHWHILE_GAIN:g} point of "
        f"the best icat on the select half, {floor} there."
    )


def unconfirmed(recommended: Comparison, max_lms_drop: float) -> str:
    if not (found := doubts(recommended, max_lms_drop)):
        return ""
    return f"Unseen items do not confirm this recommendation: {', and '.join(found)}."


def random_range(view: CurveView, k: int) -> str:
    """Empty where the control did not prune this many heads."""
    ends = view.random_change(k)
    return " to ".join(number(end, "+.1f") for end in ends) if ends else ""


def against_random(view: CurveView, k: int) -> str:
    span = random_range(view, k) if view.result.select else ""
    return span and f"Removing as many in a few random orders changes icat by {span}."


def chart_key(control: PruneResult | None, items: int, best_k: int) -> str:
    key = (
        f"Dots are measured on the {items} items of the report half, with their 95% intervals in "
        "blue; the lines only join them."
    )
    if best_k:
        key += " The dotted green line is the recommended number."
    if control is None:
        return key
    used = len(control.report.rows)
    fewer = f", as changes on {used} items" if used != items else ""
    return f"{key} The grey band spans {len(control.arrays['orders'])} random orders{fewer}."
