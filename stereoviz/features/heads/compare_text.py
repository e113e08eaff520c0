"""How far two probe runs agree, in sentences and tables."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from stereoviz.features.heads.agreement import Agreement
from stereoviz.features.heads.result import ProbeResult
from stereoviz.present.wording import with_interval, with_range


def correlation(agreement: Agreement) -> str:
    found = agreement.rank_correlation()
    if found is None:
        return "One run gives every head the same value, so it has no ranking to compare."
    chance = agreement.correlation_by_chance()
    beyond = found.value > chance and found.low > 0
    return (
        f"Within layers, the two rankings agree {'more' if beyond else 'no more'} than chance "
        f"would: their rank correlation is {with_interval(found, '.2f')}, and heads shuffled "
        f"within their layers reach {chance:.2f}."
    )


def overlap(agreement: Agreement, top: int) -> str:
    shared = agreement.shared_top(top)
    return (
        f"Of each run's top {top} heads they share {with_interval(agreement.overlap(top), '.0f')}, "
        f"where such shuffling gives {agreement.overlap_by_chance(top):.1f}."
        + f" Shared: {', '.join(shared)}."
        * bool(shared)
    )


def limits(agreement: Agreement) -> str:
    """What keeps two runs from agreeing, whatever the truth."""
    notes = []
    for name, result in zip(("first", "second"), agreement.results, strict=True):
        stability = result.values(agreement.metric).stability
        if result.verdict() == "at chance":
            notes.append(f"The {name} run's probe is at chance, so its ranking means nothing.")
        elif stability is not None:
            notes.append(f"The {name} run's own stability is {stability:.2f}.")
    if any(result.check for result in agreement.results):
        notes.append("These are the first estimates, without the exact check's corrections.")
    if agreement.first.run.manifest.model.revision != agreement.second.run.manifest.model.revision:
        notes.append(
            "In models that were trained apart, heads in one place need not do the same job."
        )
    return " ".join(notes)


def grid_headline(results: Sequence[ProbeResult]) -> str:
    verdicts = Counter(result.verdict() for result in results)
    return (
        f"Of {len(results)} probes, {len(results) - verdicts['at chance']} are above chance, and "
        f"{verdicts['beats the baselines']} of those reliably beat every baseline."
    )


def cell(result: ProbeResult) -> str:
    stability = result.values().stability
    stable = "" if stability is None else f", stability {stability:.2f}"
    accuracy = with_range(result.accuracies()["probe"], ".0%")
    return f"Accuracy {accuracy}, {result.verdict()}. Map of {result.texts} texts{stable}."


def repeats_headline(result: ProbeResult, others: Sequence[ProbeResult]) -> str:
    reseeded = [other for other in others if other.spec.seed != result.spec.seed]
    found = [c for other in reseeded if (c := Agreement(result, other).rank_correlation())]
    if not found:
        return "This run has not been repeated with another seed."
    lowest = with_interval(min(found), ".2f")
    return f"With another seed, its rank correlation is {'at least ' * (len(found) > 1)}{lowest}."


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
