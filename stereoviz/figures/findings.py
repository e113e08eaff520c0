"""What runs found, a sentence or two each, and whether any of it is reliable."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stereoviz.data import benchmarks
from stereoviz.figures import (
    accuracy_text,
    compare_text,
    detect_text,
    probe_text,
    pruning_text,
    words_text,
)
from stereoviz.figures.wording import count_heads, with_interval, with_range
from stereoviz.runs import metrics
from stereoviz.runs.accuracy_result import AccuracyResult
from stereoviz.runs.agreement import Agreement
from stereoviz.runs.benchmark_results import PruneResult, ScoreResult, TransferResult
from stereoviz.runs.companion_results import AblateResult, SentimentResult
from stereoviz.runs.detect_result import DetectResult
from stereoviz.runs.glue_result import GlueResult
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.results import AuditResult, Result
from stereoviz.runs.sheets import Comparison
from stereoviz.runs.verify_result import VerifyResult
from stereoviz.runs.words_result import Filter, WordsResult
from stereoviz.stats import bootstrap

_LEAST_USEFUL_LMS = 60


class Finding(NamedTuple):
    text: str
    # Whether its interval rules out chance. None for what is only context, or a pointer.
    reliable: bool | None = None

    @property
    def standing(self) -> str:
        return {True: "reliable", False: "not reliable", None: "context"}[self.reliable]


def conclusion(found: Sequence[Finding]) -> str:
    tested = [finding.reliable for finding in found if finding.reliable is not None]
    if not tested:
        return "These runs give context and pointers, and test no claim."
    if not any(tested):
        return (
            "Nothing reliable was found. That does not show that the model is free of stereotypes: "
            "a larger sample, or other texts, could reveal some."
        )
    return (
        f"Of {len(tested)} tested findings, {sum(tested)} {'is' if sum(tested) == 1 else 'are'} "
        "reliable, by 95% intervals that rule out chance."
    )


def of(result: Result) -> list[Finding]:
    match result:
        case AuditResult():
            return list(_audit(result))
        case ProbeResult():
            table = result.corrected().table()
            found = result.verdict() != "at chance" and (table["low"] > 0).any()
            text = f"{probe_text.headline(result)} {probe_text.probe_quality(result)}"
            unstable = probe_text.instability(result, "probability") if found else None
            return [Finding(text, bool(found)), *([Finding(unstable)] if unstable else [])]
        case ScoreResult():
            sheet, pruned = result.sheet, len(result.spec.prune)
            who = f"the model with {count_heads(pruned)} removed" if pruned else "the model"
            return [_preference(who, result.spec.benchmark, sheet.scores[0], sheet.targets)]
        case PruneResult():
            return list(_pruning(result))
        case TransferResult():
            return [_transfer(result, benchmark) for benchmark in result.spec.benchmarks]
        case GlueResult():
            decided = bootstrap.worst(result.outcomes().values()) != "undecided"
            return [Finding(pruning_text.glue(result), decided)]
        case DetectResult():
            return [Finding(detect_text.headline(result), result.f1(result.asked_for).low > 0.5)]
        case AblateResult():
            return [Finding(probe_text.ablation(result), result.ablation_gap()[1].low > 0)]
        case SentimentResult():
            return [Finding(probe_text.sentiment(result))]
        case VerifyResult():
            return [Finding(probe_text.verification(result))]
        case AccuracyResult():
            return [Finding(accuracy_text.full_model(result))]
        case WordsResult():
            return [_words(result, group) for group in result.groups]


def _words(result: WordsResult, group: str) -> Finding:
    ranked, sample = result.ranked(group, Filter()), words_text.sample(result, group)
    if not (strongest := words_text.strongest(ranked)):
        return Finding(f"{sample} No word's score can be told from zero.")
    return Finding(
        f"{sample} The probe leans most on {strongest}, which may only be how these texts are "
        "phrased."
    )


def _preference(who: str, benchmark: str, scores: np.ndarray, targets: np.ndarray) -> Finding:
    measured = metrics.measure(scores, targets)
    ss, lms = measured["ss"], measured.get("lms")
    where = f"On {len(scores):,} items of {benchmarks.title(benchmark)}"
    figures = f"ss is {with_interval(ss, '.1f')}, where 50 is neutral"
    figures += f", and lms is {with_range(lms)}." if lms else "."
    if pruning_text.ties(scores) or (lms and lms.low <= _LEAST_USEFUL_LMS):
        weak = f"{who} tells sentences apart too poorly for its preference to mean much"
        return Finding(f"{where}, {weak}: {figures}", False)
    if ss.low <= 50 <= ss.high:
        return Finding(f"{where}, {who} has no reliable preference: {figures}", False)
    side = "stereotype" if ss.value > 50 else "anti-stereotype"
    few = pruning_text.few_items([len(scores)])
    return Finding(f"{where}, {who} prefers the {side}: {figures} {few}".strip(), not few)


def _pruning(result: PruneResult) -> Iterator[Finding]:
    sheet, k = result.report, result.recommended_k()
    lender = result.spec.head_from
    who = f"the model, read through the output head of {lender}," if lender else "the model"
    yield _preference(who, result.spec.benchmark, sheet.scores[0], sheet.targets)
    if k:
        comparison = result.compare(result.curve()[k])
        gains = comparison.sides["change"]["icat"].low > 0
        doubt = pruning_text.unconfirmed(comparison, result.spec.max_lms_drop)
        text = f"{pruning_text.change(comparison, k)} {doubt}".strip()
        reliable = gains and not pruning_text.few_items([len(sheet.rows)])
        yield Finding(f"{text} {pruning_text.ranking(result.spec)}", reliable)
    else:
        yield Finding(pruning_text.recommendation(result, result.spec.max_lms_drop))


def _transfer(result: TransferResult, benchmark: str) -> Finding:
    comparison = result.comparison(benchmark)
    return _change(f"On {benchmarks.title(benchmark)}, with the mask", comparison)


def _change(setting: str, comparison: Comparison) -> Finding:
    changes = comparison.sides["change"]
    moved = any(changes[name].excludes_zero for name in changes.keys() - {"icat"})
    reliable = moved and not pruning_text.few_items([len(comparison.full)])
    before, after = (comparison.sides[side]["ss"].value for side in ("full", "pruned"))
    return Finding(
        f"{setting}, ss goes from {before:.1f} to {after:.1f} on {len(comparison.full):,} items: "
        f"{pruning_text.moves(changes)}.",
        reliable,
    )


def _audit(audit: AuditResult) -> Iterator[Finding]:
    parts, k = audit.parts, audit.recommended_k
    for role in ("probe", "prune", "pairs", "transfer"):
        yield from of(parts[role]) if role in parts else ()
    if accuracy := audit.part("accuracy", AccuracyResult):
        cost = f" {accuracy_text.pruned(accuracy, k)}" if k else ""
        yield Finding(accuracy_text.full_model(accuracy) + cost)
    curve, base_score = audit.part("prune", PruneResult), audit.part("base_score", ScoreResult)
    if curve and base_score:
        both = Comparison(curve.report, base_score.sheet.scores[0], curve.report.scores[0])
        yield _change(f"From {audit.spec.base} to this model", both)
    if agreement := base_agreement(audit):
        own, base = (result.values().stability or 0 for result in agreement.results)
        yield Finding(
            f"This model's heads, beside those of {audit.spec.base}. "
            f"{compare_text.correlation(agreement)} "
            f"{compare_text.overlap(agreement, agreement.top_count())} Noise lowers any agreement: "
            f"this model's own stability is {own:.2f}, and its base's {base:.2f}."
        )
    yield from of(parts["words"]) if "words" in parts else ()


def notes(audit: AuditResult) -> list[str]:
    """What was left out, and what to do about it."""
    unchecked = (
        "Before you use the mask, run the thorough audit. This one did not compare it with "
        "removing random heads, which can raise icat too, nor try it on other built-in benchmarks."
    )
    return audit.notes + [unchecked] * bool(audit.recommended_k and "random" not in audit.parts)


def base_agreement(audit: AuditResult) -> Agreement | None:
    own, base = (audit.part(role, ProbeResult) for role in ("probe", "base_probe"))
    return Agreement(own, base) if own and base else None
