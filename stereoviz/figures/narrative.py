"""A result as paragraphs and tables, for the command line and the report."""

from typing import NamedTuple

import pandas as pd

from stereoviz.figures import (
    accuracy_text,
    detect_tables,
    detect_text,
    findings,
    probe_text,
    pruning_text,
    tables,
    words_text,
)
from stereoviz.runs import store
from stereoviz.runs.accuracy_result import AccuracyResult
from stereoviz.runs.benchmark_results import PruneResult, ScoreResult, TransferResult
from stereoviz.runs.companion_results import AblateResult, SentimentResult
from stereoviz.runs.detect_result import DetectResult
from stereoviz.runs.glue_result import GlueResult
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.results import AuditResult, Result, result_as
from stereoviz.runs.verify_result import VerifyResult
from stereoviz.runs.words_result import Filter, WordsResult


class Table(NamedTuple):
    rows: pd.DataFrame
    decimals: int = 1


Block = str | Table


def blocks(result: Result) -> list[Block]:
    return [block for block in _blocks(result) if block]


def _blocks(result: Result) -> list[Block]:
    match result:
        case ProbeResult():
            return _probe(result)
        case ScoreResult():
            rows = tables.result_table(result)
            legend = pruning_text.legend(result.spec.benchmark)
            skipped = pruning_text.skipped(result.spec.benchmark)
            return [Table(rows), legend, pruning_text.few_items(rows["n"]), skipped]
        case DetectResult():
            return [
                detect_text.headline(result),
                Table(detect_tables.shown_f1(detect_tables.f1_scores([result]))),
                detect_text.ensemble_gain(result),
                detect_text.ORACLE * result.spec.has_transformer,
                detect_text.LEAK * (result.spec.masking_method == "relfreq"),
                detect_text.caveats(result),
            ]
        case SentimentResult():
            return [probe_text.sentiment(result)]
        case AblateResult():
            rows = result.ablation().rename(columns={"value": "probability"})
            return [probe_text.ablation(result), Table(rows, 3)]
        case VerifyResult():
            return [probe_text.verification(result), Table(tables.verified_table(result))]
        case WordsResult():
            return _words(result)
        case PruneResult():
            return _prune(result)
        case TransferResult() | GlueResult():
            rows = tables.result_table(result)
            return [Table(rows), pruning_text.few_items(rows["n"])]
        case AccuracyResult():
            return [
                accuracy_text.full_model(result),
                Table(accuracy_text.table(result)),
                accuracy_text.CAVEAT,
            ]
        case AuditResult():
            found = findings.of(result)
            listed = (f"[{finding.standing}] {finding.text}" for finding in found)
            return [findings.conclusion(found), *listed, *findings.notes(result)]


def _prune(result: PruneResult) -> list[Block]:
    k, points = result.recommended_k(), pd.DataFrame(result.summary()["points"])
    found: list[Block] = [
        pruning_text.ranking(result.spec),
        f"On the {len(result.report.rows)} items of the report half:",
        Table(tables.scores_table(points.drop(columns="change"))),
        pruning_text.legend(result.spec.benchmark),
        pruning_text.few_items([len(result.report.rows)]),
        pruning_text.skipped(result.spec.benchmark),
        pruning_text.recommendation(result, result.spec.max_lms_drop),
    ]
    if k:
        comparison = result.compare(result.curve()[k])
        change = pruning_text.change(comparison, k)
        doubt = pruning_text.unconfirmed(comparison, result.spec.max_lms_drop)
        found += [change, doubt, f"Heads: {','.join(result.heads(k))}"]
    return found


def _probe(result: ProbeResult) -> list[Block]:
    top = result.corrected().table().sort_values("rank").head(10)
    return [
        probe_text.headline(result),
        Table(top[["rank", "head", "value", "low", "high"]], 4),
        probe_text.probe_quality(result),
        probe_text.precision(result),
        probe_text.ablation(result),
        probe_text.caveats(result),
    ]


def _words(result: WordsResult) -> list[Block]:
    lists: list[Block] = []
    for group in result.groups:
        top = result.ranked(group, Filter()).head(10)
        lists += [
            words_text.sample(result, group),
            Table(top, 3) if len(top) else "No word is listed.",
        ]
    probe = store.find(result.spec.run)
    quality = (
        probe_text.probe_quality(result_as(probe, ProbeResult)) if probe and probe.done else ""
    )
    return [*lists, words_text.method(Filter()), quality, words_text.CAVEAT]
