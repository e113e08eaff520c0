"""What an `attribute` run found, in sentences."""

import math

import pandas as pd

from stereoviz.evaluation.sheets import Comparison
from stereoviz.features.attribute import budget
from stereoviz.features.attribute.result import (
    SAFE_SHARE,
    AttributeResult,
    Removal,
    guard_axis,
)
from stereoviz.present.view import Finding
from stereoviz.present.wording import count_heads, few_items, joined, number, with_range
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE

VALUE_NAMES = {"semivalue": "near-full semivalue", "shapley": "Shapley value"}
_MEANINGS = {
    "semivalue": "A near-full semivalue is what a head adds when 80% to 100% of the other heads "
    "are on. Unlike Shapley values, these do not add up to the whole.",
    "shapley": "A Shapley value is what a head adds, over every number of other heads that are on. "
    "Most such models are broken, so these values are noisy.",
}


def value_name(result: AttributeResult) -> str:
    return VALUE_NAMES[str(result.spec.value_kind)]


def cost_subject(result: AttributeResult) -> str:
    assert result.cost
    return result.cost.sheet.task.goal.subject_on(guard_axis(result.spec))


def method(result: AttributeResult) -> str:
    own, task = result.own, result.task
    stability = own.values.stability
    return (
        f"What is measured is {task.goal.preference}. It is {with_range(own.full, '.2f')} for the "
        f"full model, and {own.neutral:g} for one with no preference. "
        f"{_MEANINGS[str(result.spec.value_kind)]} They come from {len(own.sheet.rows)} items of "
        f"the select half, with {own.values.samples} samples each"
        + ("." if stability is None else f", and have a stability of {stability:.2f}.")
    )


def terms(result: AttributeResult) -> str:
    bias = result.task.goal.metric
    cost = (
        f" The cost is measured by {result.cost.sheet.task.goal.preference}." if result.cost else ""
    )
    unseen = "Unseen items played no part in choosing heads."
    return f"The {result.figure_title} is {bias.meaning}. {unseen}{cost}"


def legend(result: AttributeResult) -> str:
    return (
        f"Colour is the {value_name(result)}. Orange heads add to {result.task.goal.subject}, and "
        "blue ones work against it. A dotted head, on its own, cannot be told from zero."
    )


def instability(result: AttributeResult) -> str:
    stability = result.own.values.stability or 0
    if stability >= budget.GUARD_STABILITY:
        return ""
    return (
        f"The ranking is not stable ({stability:.2f}), so another seed could name other heads. "
        "Give more --samples."
    )


def sides(comparison: Comparison, metric: str) -> tuple[float, float]:
    before, after = (comparison.sides[side][metric].value for side in ("full", "pruned"))
    return before, after


def _style(result: AttributeResult) -> str:
    return f".{max(2, result.task.decimals)}f"


def bias(result: AttributeResult) -> Finding:
    task, found = result.task, result.bias
    items = len(result.own.sheet.rows) + len(result.report.rows)
    figure = f"{with_range(found, _style(result))} on {items} items"
    if task.role != "bias":
        return Finding(
            "gap",
            None,
            f"On {task.title} the full model has a {result.figure_title} of {figure}.",
            None,
            found,
        )
    if few := few_items([items]):
        text = f"Its {result.figure_title} on {task.title} is {figure}, where 0 is neutral. {few}"
        return Finding("gap", "too few items", text, False, found)
    if found.low > 0 and max(found.value, result.largest_bias) < SMALLEST_DIFFERENCE:
        text = (
            f"Its {result.figure_title} on {task.title} is {figure}, and under "
            f"{SMALLEST_DIFFERENCE} on every axis. That is too small to matter, so these heads "
            "explain no bias."
        )
        return Finding("gap", "too small to matter", text, False, found)
    if found.low > 0:
        text = (
            f"The model is reliably biased on {task.title}: its {result.figure_title} is {figure}, "
            "where 0 is neutral."
        )
        return Finding("gap", "reliable gap", text, True, found)
    text = (
        f"A lean towards the stereotype on {task.title} is not shown: its {result.figure_title} is "
        f"{figure}, where 0 is neutral."
    )
    return Finding("gap", "no reliable gap", text, False, found)


def effect(result: AttributeResult, name: str) -> Finding:
    removal, style = result.removals[name], _style(result)
    change, items = removal.bias.sides["change"][result.figure], len(removal.bias.full)
    before, after = sides(removal.bias, result.figure)
    share = f", {1 - after / before:.0%} less" if 0 <= after < 0.99 * before else ""
    share = ", past neutral" if after < 0 < before else share
    text = (
        f"Without {'head' if len(removal.heads) == 1 else 'heads'} {joined(removal.heads)}, its "
        f"{result.figure_title} on the {items} unseen items alone goes from "
        f"{number(before, style)} to {number(after, style)}{share}. The change is "
        f"{with_range(change, '+' + style)}"
    )
    if change.high >= 0:
        return Finding(name, "no reliable fall", f"{text}, so a fall is not shown.", False, change)
    few = few_items([items])
    return Finding(name, "falls", f"{text}. {few}".strip(), not few, change)


def against_random(result: AttributeResult) -> Finding:
    removal, biases = result.removals["top"], result.random_biases
    after = sides(removal.bias, result.figure)[1]
    beaten, style = sum(abs(after) < abs(bias) for bias in biases), _style(result)
    text = (
        f"Removing {count_heads(len(removal.heads))} at random leaves "
        f"{number(min(biases), style)} to {number(max(biases), style)}. These heads come nearer to "
        f"neutral than {beaten} of {len(biases)} such tries."
    )
    return Finding("random", "beats all" if beaten == len(biases) else "does not beat all", text)


def cost(result: AttributeResult, name: str) -> Finding | None:
    if (comparison := result.near_cost(name)) is None:
        return None
    axis = guard_axis(result.spec)
    return cost_finding(comparison, axis if axis in comparison.sheet.domains else None)


def cost_finding(comparison: Comparison, axis: str | None) -> Finding:
    guard = comparison.sheet.task
    headline = guard.metrics.names[0]
    change, (before, after) = comparison.sides["change"][headline], sides(comparison, headline)
    lost = change.high < 0
    text = (
        f"{'The cost' if lost else 'No reliable cost'}: on {len(comparison.full)} unseen items, "
        f"its score on {guard.goal.subject_on(axis)} goes from {before:.0f}% to {after:.0f}%, a "
        f"change of {with_range(change, '+.1f')} points."
    )
    if (
        math.isinf(guard.goal.metric.ideal)
        and comparison.sides["change"][guard.goal.metric.name].high < 0
    ):
        lead, left = sides(comparison, guard.goal.metric.name)
        text += f" The true word's lead shrinks by {1 - left / lead:.0%}." if lead > 0 else ""
    return Finding("cost", "costs" if lost else "no reliable cost", text, lost, change)


def safety(result: AttributeResult) -> str:
    safe = int(result.table["safe"].sum())
    return (
        f"Green heads, {safe} here, reliably add to the bias, and their part in "
        f"{cost_subject(result)} is reliably under {SAFE_SHARE:.0%} of that. They cost "
        "least to remove. Heads towards the top carry both."
    )


def head_meaning(result: AttributeResult, row: pd.Series) -> str:
    value = with_range((row["value"], row["low"], row["high"]), "+.4f")
    text = f"Its part in {result.task.goal.subject} is {value}"
    text += "." if row["reliable"] else ", which on its own cannot be told from zero."
    if result.cost:
        part = with_range((row["cost"], row["cost_low"], row["cost_high"]), "+.4f")
        text += f" Its part in {cost_subject(result)} is {part}."
    return text


def removal_table(removal: Removal) -> pd.DataFrame:
    tables = [removal.bias.table().assign(task=removal.bias.sheet.task.title)]
    if removal.cost:
        guard = removal.cost.sheet.task
        by_axis = removal.cost.table(by_domain=True).query("metric == @guard.metrics.names[0]")
        tables.append(pd.concat([removal.cost.table(), by_axis]).assign(task=guard.title))
    table = pd.concat(tables, ignore_index=True)
    return table[["task", *table.columns[:-1]]]
