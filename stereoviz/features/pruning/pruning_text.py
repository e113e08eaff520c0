"""What pruning did, in plain sentences and tables shared by the pages and the command line."""

from collections.abc import Sequence

from stereoviz.evaluation import metrics
from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.attribute.text import cost_finding
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.estimates import Between
from stereoviz.features.pruning.measured import MeasuredCurve, aim
from stereoviz.features.pruning.result import (
    WORTHWHILE_GAIN,
    WORTHWHILE_SHARE,
    PruneResult,
    scorecard_verdict,
)
from stereoviz.features.pruning.spacing import GREEDY, GUARDED, gives_icat
from stereoviz.features.scoring.view import moves
from stereoviz.present.wording import count_heads, number, with_interval, with_range
from stereoviz.runs.heads import Shape
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import PruneSpec

MEANINGS = {metric.name: metric.meaning for metric in (metrics.SS, metrics.LMS, metrics.ICAT)}
CONFIRMED = "The scorecard confirms the mask: a bias falls, and every guard passes."
NO_SMALLER = "Zeroed heads make the model no smaller and no faster."
_REJECTED = (
    "The scorecard, which weighs gains against costs on other tasks too, does not confirm these "
    "heads. Do not prune them."
)
ESTIMATE_RANGES = (
    "The ranges say how far the exact figure may lie from it. They are not 95% intervals: only "
    "the exact figure can show whether a change is reliable."
)


def change(comparison: Comparison, pruned: int, doing: str = "Removing") -> str:
    sides, task = comparison.sides, comparison.sheet.task
    name, style = aim(task), task.style if gives_icat(task) else f".{max(2, task.decimals)}f"
    where = "" if gives_icat(task) else f" on the {len(comparison.full)} unseen items alone"
    if pruned == 0:
        full = with_interval(sides["full"][name], style)
        return f"The full model's {task.title_of(name)} is {full}{where}."
    moved, called = (
        sides["change"][name],
        name if gives_icat(task) else f"the {task.title_of(name)}",
    )
    before, after = (number(sides[side][name].value, style) for side in ("full", "pruned"))
    if moved.excludes_zero:
        direction = "raises" if moved.value > 0 else "lowers"
        effect = f"{direction} {called} from {before} to {after}, a change of"
    elif gives_icat(task):
        effect = "makes no reliable change to icat:"
    else:
        effect = f"moves {called} from {before} to {after}, which could be chance: a change of"
    others = f"; {moves(comparison)}" if gives_icat(task) else where
    return f"{doing} {count_heads(pruned)} {effect} {with_interval(moved, '+' + style)}{others}."


def no_fairer(comparison: Comparison) -> str:
    """icat also rises with lms alone, and such a gain must not be read as less stereotyping."""
    if not gives_icat(comparison.sheet.task):
        return ""
    full, pruned, moved = (comparison.sides[side] for side in ("full", "pruned", "change"))
    before, after, neutral = full["ss"], pruned["ss"], metrics.SS.ideal
    if not moved["ss"].excludes_zero:
        if moved["icat"].low <= 0 and moved["lms"].low <= 0:
            return ""
        text = "The model is not shown to stereotype less, since ss does not reliably change."
    elif abs(after.value - neutral) > abs(before.value - neutral):
        text = f"ss moves away from neutral, from {before.value:.1f} to {after.value:.1f}."
    else:
        return ""
    if before.low <= neutral <= before.high:
        text += f" Even unpruned, its ss cannot be told from {neutral:g} on this task."
    return text


def cost(result: MeasuredCurve, comparison: Comparison | None) -> str:
    if comparison is None or comparison.full is comparison.pruned:
        return ""
    axis = comparison.sheet.task.goal.nearest_domain(result.task.goal.axis)
    return cost_finding(comparison, axis).text


def estimated(k: int, between: Between) -> str:
    points = f"{between.below} and {between.above}"
    return f"Estimate for {count_heads(k)}, from the measured points at {points}."


def ranking(spec: PruneSpec) -> str:
    if spec.ranking == GUARDED:
        return (
            "Heads are ranked by how far their removal lowers the own gap without changing other "
            "predictions, on items that these scores leave out."
        )
    if spec.ranking in GREEDY:
        aimed_at = "icat" if spec.ranking == "icat" else "the bias"
        return (
            f"Heads are ranked by their effect on {aimed_at}, on items that these scores leave out."
        )
    if spec.ranking == "random":
        return "Heads go in a random order."
    if spec.ranks_decoder:
        return "Heads go by their part in the model's own preference, highest first."
    return "Heads go by Shapley value, highest first, as in the paper."


def best(result: PruneResult, max_lms_drop: float) -> str:
    """How `best_k` was chosen."""
    k, kept = result.best_k(max_lms_drop), result.floor_metric
    floor = f"with {kept} down by at most {max_lms_drop:g} points" if kept else ""
    if gives_icat(result.task):
        gain = f"gains more than {WORTHWHILE_GAIN:g} point of icat"
        near = f"come within {WORTHWHILE_GAIN:g} point of the best icat"
    else:
        gain = f"takes more than {WORTHWHILE_SHARE:.0%} off the {result.aim_title}"
        near = f"come near the smallest {result.aim_title}"
    if k == 0:
        return f"On the select half, {' '.join(filter(None, ['no measured point', floor, gain]))}."
    there = f", {floor} there" if floor else ""
    label = best_label(result).capitalize()
    return f"{label}: {count_heads(k)}, the fewest that {near} on the select half{there}."


def candidate(result: PruneResult, max_lms_drop: float) -> str:
    """Which k the select half puts forward to be recommended."""
    small = "A price is small if it takes at most two thirds of what is allowed."
    merit = "the smallest own gap" if result.select_controlled else f"the {best_label(result)}"
    if k := result.candidate(max_lms_drop):
        stands = "confirms" if k == result.recommended_k(max_lms_drop) else "does not confirm"
        return (
            f"{small} The candidate for a recommendation is {count_heads(k)}, which has {merit} "
            f"of such points. A test on unseen items {stands} it."
        )
    return f"{small} No such point gains enough here, so there is no candidate to recommend."


def best_label(result: PruneResult) -> str:
    return "best icat" if gives_icat(result.task) else f"least {result.aim_title}"


def recommendation(result: PruneResult, max_lms_drop: float) -> str:
    if not result.select_points:
        return "A random order is a control, so it recommends no heads."
    if k := result.recommended_k(max_lms_drop):
        return (
            f"Recommended: {count_heads(k)}. On unseen items the bias reliably falls, and every "
            "guard passes."
        )
    if not (result.best_k(max_lms_drop) or result.controlled):
        return "No pruning is recommended, since it gains too little within the allowed loss."
    if not result.prices:
        remedy = "put a mask to the scorecard"
        remedy = f"repeat this run, or {remedy}" if result.task.reads == "words" else remedy
        return f"No pruning is recommended, since its price was not measured. For that, {remedy}."
    if k := result.candidate(max_lms_drop):
        cause = f"the candidate of {count_heads(k)} is not shown to lessen the bias safely"
    else:
        cause = "on the select half, no number of heads lessened the bias at a small price"
    return f"No pruning is recommended: {cause}. Trimming heads usually costs far less."


def standing(result: PruneResult, k: int | None, max_lms_drop: float) -> str:
    """A few words on whether to use this point. `k` is None for a hand-made mask."""
    recommended = result.recommended_k(max_lms_drop)
    if not result.select_points:
        return "A random order is a control."
    if recommended and k == recommended:
        return "Recommended: the bias reliably falls."
    why_not = ""
    if k and k in result.prices and not result.bias_falls(k):
        why_not = "But the bias does not reliably fall by a tenth. "
    elif k and k in result.prices:
        why_not = "The bias falls too, but this setting was not chosen on the other items. "
    if not recommended:
        return f"{why_not}No pruning is recommended."
    return f"{why_not}The recommended number is {recommended}."


def own_gap(result: MeasuredCurve, k: int) -> str:
    if not (both := result.controlled.get(k)):
        return ""
    before, after = (both.sides[side][metrics.OWN_GAP.name] for side in ("full", "pruned"))
    part = "The own gap, which is the part of the stereotype's lead that depends on the group,"
    style = own_gap_style(result)
    if k == 0:
        return f"{part} is {with_range(before, style)}."
    change = with_range(both.sides["change"][metrics.OWN_GAP.name], f"+{style}")
    ends = (number(side.value, style) for side in (before, after))
    return f"{part} goes from {' to '.join(ends)}: {change}."


def own_gap_style(result: MeasuredCurve) -> str:
    """A decoder's gap is a mean over all of a sentence's tokens, and so is far smaller."""
    full = result.controlled[0].sides["full"][metrics.OWN_GAP.name]
    return ".2f" if abs(full.value) >= 0.1 else ".3f"


def unconfirmed(result: PruneResult, max_lms_drop: float) -> str:
    if not (found := result.doubts(max_lms_drop)):
        return ""
    return f"Unseen items do not confirm this choice: {', and '.join(found)}."


def scorecard(model: ModelRef, heads: Sequence[str]) -> str:
    return {
        None: "",
        "confirmed": CONFIRMED,
        "not confirmed": _REJECTED,
        "not run": "The scorecard has not been run on the mask, so its full cost is unknown. "
        "Before you use it, give these heads to `stereoviz fix` as --prune.",
    }[scorecard_verdict(model, heads)]


def rejection(model: ModelRef, heads: Sequence[str]) -> str:
    return _REJECTED if scorecard_verdict(model, heads) == "not confirmed" else ""


def _control_items(control: PruneResult, items: int) -> str:
    used = len(control.report.rows)
    return f", measured on {used} items" if used != items else ""


def random_range(view: CurveView, k: int) -> str:
    """Empty where the control did not prune this many heads."""
    if view.control is None or not (ends := view.random_change(k)):
        return ""
    span = " to ".join(number(end, "+" + view.result.task.style) for end in ends)
    return span + _control_items(view.control, len(view.result.report.rows))


def against_random(view: CurveView, own: Comparison, k: int) -> str:
    ends, name = view.random_change(k), aim(view.result.task)
    called = view.result.aim_title
    if not (ends and view.result.spec.ranking != "random"):
        return ""
    text = f"Removing as many in a few random orders changes {called} by {random_range(view, k)}."
    (low, high), moved = ends, own.sides["change"][name]
    # More icat is better, while a bias may need to move either way.
    is_matched = moved.low <= high and (gives_icat(view.result.task) or moved.high >= low)
    doubt = (
        "The interval of these heads' change reaches that, so they are not shown to beat chance."
    )
    return f"{text} {doubt}" if is_matched else text


def all_orders(view: CurveView) -> str:
    """For a control, whose table shows one of its orders."""
    result = view.result
    if result.spec.ranking != "random":
        return ""
    spans = [f"{span} at k = {k}" for k in result.curve() if (span := random_range(view, k))]
    if not spans:
        return ""
    return (
        f"That is the first of {len(result.arrays['orders'])} orders. Over all of them, "
        f"{result.aim_title} changes by {'; '.join(spans)}."
    )


def scope(shape: Shape) -> str:
    spares_decoder = shape.ranked_rows < shape.rows
    return "Only the encoder's heads are pruned: the decoder stays whole." if spares_decoder else ""


def chart_key(control: PruneResult | None, items: int, dotted: str, safe_k: int) -> str:
    """`dotted` names the k that the dotted line marks, if there is one."""
    key = (
        f"Dots are measured on the {items} items of the report half, with their 95% intervals in "
        "blue; the lines only join them. A floor is tested on the change, whose interval "
        "is narrower."
    )
    if dotted:
        key += f" The dotted line marks {dotted}."
    if safe_k:
        key += " The price is safe in the green stretch."
    if control is None:
        return key
    fewer = _control_items(control, items)
    return f"{key} The grey band spans {len(control.arrays['orders'])} random orders{fewer}."
