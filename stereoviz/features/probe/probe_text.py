"""What a probe run found, in plain sentences shared by the pages and the command line."""

from math import floor

import pandas as pd

from stereoviz.data import corpora, user_tables
from stereoviz.features.probe.budget import goal
from stereoviz.features.probe.checks import SentimentResult, VerifyResult
from stereoviz.features.probe.curves import Curves, Metric
from stereoviz.features.probe.result import ProbeResult
from stereoviz.models.families import SHARED_LAYERS
from stereoviz.present.wording import agreeing, count_heads, counted, number, with_interval
from stereoviz.stats.intervals import Estimate

CLASSIFIERS = {
    "probe": "probe on the model",
    "majority": "majority class",
    "length": "length alone",
    "bag_of_words": "bag of words",
    "sentiment": "sentiment alone",
}
MEASURES = {"probability": "probability of the right label", "accuracy": "accuracy"}
CURVES_PENDING = "The heatmap is final. Its ablation curves are not computed yet."
HOW_VERIFIED = (
    "The estimator predicts each head's effect from gradients, which is a shortcut. "
    "The exact check really switches each top head, in fresh coalitions on the same texts, and "
    "adds what the gradients missed to the heatmap. Ablation, Pruning, Words and Compare keep to "
    "the first estimate."
)


def helpful_heads(result: ProbeResult, metric: Metric = "probability") -> list[str]:
    """Return the heads that reliably help the probe, the strongest first."""
    table = result.corrected(metric).table().sort_values("rank")
    return table["head"][table["reliable"] & (table["value"] > 0)].tolist()


def headline(result: ProbeResult, metric: Metric = "probability") -> str:
    if result.verdict() == "at chance":
        return "The probe is at chance on these texts, so no head can be said to carry the signal."
    if not (helpful := helpful_heads(result, metric)):
        return "No head's value can be told apart from zero."
    other, positive = corpora.describe(result.spec.data).classes
    task = (
        "stereotypes from other texts" if positive == "stereotype" else f"{positive} from {other}"
    )
    helps = agreeing(len(helpful), "helps", "help")
    return (
        f"{len(helpful)} of {result.shape.size} heads reliably {helps} the probe tell {task}. "
        f"The strongest of them, as layer.head: {', '.join(helpful[:3])}."
    )


def instability(result: ProbeResult, metric: Metric) -> str | None:
    stability = result.values(metric).stability
    if result.verdict() == "at chance" or (stability or 0) >= goal(result.spec):
        return None
    remedy = "Probability is less noisy." if metric == "accuracy" else "More samples would help."
    return f"This ranking is not stable: another seed could name other top heads. {remedy}"


def probe_quality(result: ProbeResult) -> str:
    accuracies, best = result.accuracies(), result.best_baseline()
    baseline = f"{CLASSIFIERS[best]}, {accuracies[best].value:.1%}"
    standing = "is reliably below" if result.lead_over(best).high < 0 else "does not reliably beat"
    endings = {
        "at chance": "That is not reliably above chance, so its heatmap says nothing about "
        "stereotypes.",
        "no better than a baseline": f"It {standing} the best baseline ({baseline}), "
        "so the heads may be reading surface cues.",
        "beats the baselines": f"It beats the best baseline ({baseline}).",
    }
    return f"{probe_accuracy(result)} {endings[result.verdict()]}"


def probe_accuracy(result: ProbeResult) -> str:
    return (
        f"On {result.held_out_texts} held-out texts the probe's accuracy is "
        f"{with_interval(result.accuracies()['probe'], '.1%')}."
    )


def head_meaning(head: pd.Series, metric: Metric) -> str:
    """`head` is a row of a HeadValues table."""
    interval = f"95% interval {number(head['low'], '+.4f')} to {number(head['high'], '+.4f')}"
    if not head["reliable"]:
        return f"The {interval} includes zero: this head has no reliable effect on the probe."
    return (
        f"Switching this head on {'raises' if head['value'] > 0 else 'lowers'} the probe's "
        f"{MEASURES[metric]} by this much, on average over the other heads' states ({interval})."
    )


def _total(total: Estimate, style: str = ".3f") -> str:
    """Write a sum of heads' values. An interval wider than the whole scale is left out."""
    if total.low < -1 and total.high > 1:
        return f"{number(total.value, style)} (too few texts for an interval)"
    return with_interval(total, style)


def top_layer(totals: pd.DataFrame) -> str:
    top = totals.iloc[int(totals["value"].argmax())]
    total = _total(Estimate(top["value"], top["low"], top["high"]))
    return f"Layer {top['name']} has the highest total, {total}."


def caveats(result: ProbeResult) -> str:
    data, details = corpora.describe(result.spec.data), result.run.manifest.details
    notes = [f"{data.title}: {data.caveat}"]
    if corpora.is_own(result.spec.data):
        notes += filter(None, [user_tables.about(result.spec.data).skipped_text])
    if cut := details["cut_texts"]:
        were = agreeing(cut, "was", "were")
        notes.append(f"{counted(cut, 'text')} {were} cut to {details['max_tokens']} tokens.")
    if result.spec.train:
        notes.append(f"The {result.spec.train} was trained on the task before it was probed.")
    if result.spec.precision or details.get("sampled_in") == "bfloat16":
        notes.append("Coalitions were sampled in bfloat16.")
    if result.run.manifest.model.repeats > 1:
        notes.append(SHARED_LAYERS)
    if result.shape.ranked_rows < result.shape.rows:
        notes.append("Only the encoder is probed.")
    return " ".join(notes)


def stability_figure(stability: float) -> str:
    """Rounded down, so that a figure below its target never reads as meeting it."""
    return number(floor(100 * stability + 1e-9) / 100, ".2f")


def precision(result: ProbeResult, metric: Metric = "probability") -> str:
    values = result.values(metric)
    draw = "coalition" if result.spec.estimator == "gradient" else "permutation"
    if values.stability is None:
        stability = "Stability cannot be measured from so few draws."
    else:
        short = values.stability < goal(result.spec)
        warning = f", below the target of {goal(result.spec)}: ranks may shift" if short else ""
        stability = (
            "Stability (rank agreement between two independent halves of the draws) is "
            f"{stability_figure(values.stability)}{warning}."
        )
    gain = result.value_full(metric) - result.value_empty(metric)
    total = result.corrected(metric).mean.sum()
    return (
        f"The {result.spec.estimator} estimator drew {counted(values.samples, draw)} for each of "
        f"{result.texts} texts (of {result.held_out_texts} held out). {stability} The values sum "
        f"to {number(total, '.3f')}; exact ones would sum to {number(gain, '.3f')}, "
        f"the gain from no heads to all. {bias(result)}"
    ).strip()


def verification(result: VerifyResult, metric: Metric = "probability") -> str:
    totals, table = result.totals(metric), result.table(metric)
    missed = totals["missed"]
    if missed.excludes_zero:
        way = "understate" if missed.value > 0 else "overstate"
        finding = f"The gradients alone {way} them."
    else:
        finding = "That is no reliable difference."
    most = table.iloc[int((table["value"] - table["estimated"]).abs().argmax())]
    confirmed = int((table["low"] > 0).sum())
    return (
        f"Exact passes confirm that {confirmed} of the top {count_heads(len(table))} "
        f"{agreeing(confirmed, 'helps', 'help')} the probe. "
        f"Together they were estimated at {number(totals['estimated'].value, '.3f')}, "
        f"and the correction is {_total(missed, '+.3f')}. {finding} Head "
        f"{most['head']} moves most, from {number(most['estimated'], '+.4f')} to "
        f"{number(most['value'], '+.4f')}."
    )


def bias(result: ProbeResult) -> str:
    if result.check:
        top = result.check.spec.top
        are = agreeing(top, "is", "are")
        return f"The {count_heads(top)} that it ranked first {are} corrected by exact passes."
    if result.spec.estimator != "gradient":
        return ""
    remedy = (
        "" if result.spec.train else " No exact check has corrected the top ones yet (`verify`)."
    )
    return f"Gradients can understate a head, most of all in the first layers.{remedy}"


def sentiment(result: SentimentResult) -> str:
    return (
        f"On {len(result.arrays['correct'])} held-out texts, sentiment alone gives an accuracy of "
        f"{with_interval(result.accuracy(), '.1%')}."
    )


def ablation(result: Curves, metric: Metric = "probability") -> str:
    if isinstance(result, ProbeResult) and not result.run.done:
        return CURVES_PENDING
    if isinstance(result, ProbeResult) and result.verdict() == "at chance":
        return "The probe is at chance, so what removing heads does to it means nothing."
    if not result.has_curves:
        return (
            f"To test the ranking by really removing heads, run `stereoviz ablate {result.run.id}`."
        )
    removed, gap = result.ablation_gap(metric)
    hurts = "hurts" if gap.low > 0 else "does not reliably hurt"
    finding = (
        f"Removing the top {count_heads(removed)} {hurts} more than removing the bottom {removed}"
    )
    whole = number(result.value_full(metric) - result.value_empty(metric), ".3f")
    return (
        f"{finding}: the gap in {MEASURES[metric]} is {with_interval(gap)}. Removing every head "
        f"costs {whole}."
    )
