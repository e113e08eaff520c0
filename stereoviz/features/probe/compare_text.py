"""How far two probe runs agree, in sentences and tables."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from stereoviz.features.probe import probe_text
from stereoviz.features.probe.agreement import Agreement
from stereoviz.features.probe.curves import Metric
from stereoviz.features.probe.result import ProbeResult
from stereoviz.present.wording import agreeing, count_heads, counted, with_interval, with_range

_AGREE = {
    "chance": "no more than chance would",
    "weak": "only weakly, though more than chance would",
    "moderate": "moderately",
    "strong": "strongly",
}


def correlation(agreement: Agreement) -> str:
    found = agreement.within_layers
    if found is None:
        return (
            "One run gives every head of a layer the same value, so it has no ranking to compare."
        )
    if agreement.verdict() == "shared draws":
        return (
            "These runs share their draws, so they cannot confirm each other: their rank "
            f"correlation within layers, {with_interval(found, '.2f')}, is partly that of the same "
            "noise. Compare with a run that has another seed."
        )
    return (
        f"Within layers, the two rankings agree {_AGREE[agreement.verdict()]}: their rank "
        f"correlation is {with_interval(found, '.2f')}, and shuffled heads reach "
        f"{agreement.within_layers_by_chance():.2f}."
    )


def overlap(agreement: Agreement, top: int) -> str:
    sentences = [
        f"Of each run's top {count_heads(top)} they share "
        f"{with_interval(agreement.overlap(top), '.0f')}, where shuffling within layers gives "
        f"{agreement.overlap_by_chance(top):.1f}."
    ]
    if shared := agreement.shared_top(top):
        sentences.append(f"Shared: {', '.join(shared)}.")
    if overall := agreement.rank_correlation():
        sentences.append(
            "Over all heads, where agreeing on which layers matter counts too, the rank "
            f"correlation is {with_interval(overall, '.2f')}."
        )
    return " ".join(sentences)


def strongest(result: ProbeResult, metric: Metric) -> str:
    """The heads that the run's own page names."""
    helpful = [] if result.verdict() == "at chance" else probe_text.helpful_heads(result, metric)
    if not helpful:
        return "No head reliably helps its probe."
    return f"Its strongest reliable heads: {', '.join(helpful[:3])}."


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
        notes.append(
            "The top heads and the maps hold the exact check's corrections. The rank correlations "
            "are of the first estimates."
        )
    if agreement.first.run.manifest.model.revision != agreement.second.run.manifest.model.revision:
        notes.append(
            "In models that were trained apart, heads in one place need not do the same job."
        )
    return " ".join(notes)


def grid_headline(results: Sequence[ProbeResult]) -> str:
    verdicts = Counter(result.verdict() for result in results)
    above, best = len(results) - verdicts["at chance"], verdicts["beats the baselines"]
    return (
        f"Of {counted(len(results), 'probe')}, {above} {agreeing(above, 'is', 'are')} above "
        f"chance, and {best} of those reliably {agreeing(best, 'beats', 'beat')} every baseline."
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
    figure = f"at least {lowest}" if len(found) > 1 else lowest
    return f"With another seed, its rank correlation is {figure}, over all heads."


def repeats(result: ProbeResult, others: Sequence[ProbeResult]) -> pd.DataFrame:
    rows = []
    for other in (result, *others):
        values, agreement = other.values(), Agreement(result, other)
        top, correlation = agreement.top_count(), agreement.rank_correlation()
        against_first = {
            "rank correlation with the first (95% interval)": (
                with_range(correlation, ".2f") if correlation else "–"
            ),
            f"of its top {count_heads(top)}, shared": with_range(agreement.overlap(top), ".0f"),
            "shares draws with the first": "yes" if agreement.shares_draws else "no",
        }
        own = {
            "run": other.run.id,
            "seed": other.spec.seed,
            "samples a text": f"{values.samples} ({other.spec.estimator})",
            "texts": other.texts,
            "own stability": "–" if values.stability is None else f"{values.stability:.2f}",
        }
        rows.append(own | (dict.fromkeys(against_first, "–") if other is result else against_first))
    return pd.DataFrame(rows)


def borrowed_ablation(own: pd.DataFrame, borrowed: pd.DataFrame) -> pd.DataFrame:
    """The other ranking's two curves, with the run's own top-down and random ones to judge by."""
    beside = own[own["order"].isin(["top-down", "random"])].replace({"order": {"top-down": "own"}})
    return pd.concat([borrowed, beside], ignore_index=True)
