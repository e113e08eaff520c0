"""What a mask costs, in plain sentences shared by the pages, the command line and the cards."""

from collections.abc import Mapping

from stereoviz.evaluation.price import UNFLUENT
from stereoviz.features.pruning.mask_price import KEPT, RISE, Price
from stereoviz.features.pruning.measured import MeasuredCurve
from stereoviz.present.wording import joined, number
from stereoviz.stats.bootstrap import Outcome, worst
from stereoviz.stats.intervals import Estimate

UNPRICED = "The price of this mask was not measured, so it may be a much worse model."
_RUINOUS_RISE = 100  # further digits of a rise would tell nothing


def ruined(name: str, estimate: Estimate) -> str:
    """What stands in place of a figure that is off any scale. Empty for the others."""
    return f"over {_RUINOUS_RISE:,.0%}" if name == RISE and estimate.low > _RUINOUS_RISE else ""


def _loss(name: str, paid: Price | None, drop: float, is_sure: bool) -> str:
    """What is lost, or else the most that may be."""
    if paid and name == RISE:
        value, low, high = paid.scores[RISE]
        rise = value if is_sure else max(high, -low * paid.is_unfluent)
        much = f"{1 + rise:,.1f} times" if rise >= 1 else f"{abs(rise):.0%}"
        much = f"over {_RUINOUS_RISE} times" if rise > _RUINOUS_RISE else much
        if paid.is_unfluent and rise < 1:
            verb, by = ("changes", "by") if is_sure else ("may change", "by up to")
            return f"{verb} how it predicts text (its perplexity shifts {by} {much})"
        return f"{'becomes' if is_sure else 'may become up to'} {much} worse at predicting text"
    if paid and name == KEPT:
        value, low, _ = paid.scores[KEPT]
        lost = f"forgets {1 - value:.0%}" if is_sure else f"may forget up to {1 - low:.0%}"
        return f"{lost} of its facts about groups"
    return f"{'loses' if is_sure else 'may lose'} more than the allowed {drop:g} points of {name}"


def unfluent(perplexity: float) -> str:
    """Of the original model. Empty if it predicts text well enough."""
    if perplexity <= UNFLUENT:
        return ""
    return (
        f"Even unchanged, this model predicts text badly (perplexity {perplexity:,.0f}). "
        "So a fall in its perplexity is no gain, and counts as damage just as a rise does."
    )


def notes(result: MeasuredCurve) -> list[str]:
    full = result.prices.get(0)
    return [unfluent(full.perplexity.before)] if full and full.is_unfluent else []


def price(paid: Price | None, guards: Mapping[str, Outcome], max_lms_drop: float) -> str:
    """What is lost, and whether that is too much."""
    if paid and paid.is_nothing:
        return ""
    outcome = worst(guards.values())
    names = [name for name, own in guards.items() if own == outcome]
    lost = [_loss(name, paid, max_lms_drop, outcome == "fails") for name in names]
    if outcome == "fails":
        return f"Do not use this. The model {joined(lost)}."
    if paid is None:
        return UNPRICED
    if outcome == "undecided":
        return f"This is not shown to be safe. The model {joined(lost)}."
    rise, kept = (paid.scores[name].value for name in (RISE, KEPT))
    change = number(rise, "+.1%")
    return f"The price is safe: perplexity changes by {change}, and {kept:.0%} of the facts stay."


def price_at(result: MeasuredCurve, k: int, max_lms_drop: float) -> str:
    if k not in result.prices:
        return ""
    return price(result.prices[k], result.guards_at(k, max_lms_drop), max_lms_drop)


def price_between(result: MeasuredCurve, k: int, max_lms_drop: float) -> str:
    """For a k whose own price is not known."""
    if k < result.safe_stretch(max_lms_drop):
        return "The price is safe at the measured points on both sides."
    return "This lies past the stretch whose price is shown to be safe."
