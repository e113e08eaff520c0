"""Every table and chart of a result, by name: for notebooks and the report."""

import pandas as pd
import plotly.graph_objects as go

from stereoviz.figures import detect_tables, findings, probe_charts, pruning_charts, word_charts
from stereoviz.figures.heatmap import heatmap
from stereoviz.figures.style import BLUE, TEAL, band, figure
from stereoviz.pruning.view import CurveView
from stereoviz.runs.accuracy_result import AccuracyResult
from stereoviz.runs.benchmark_results import PruneResult
from stereoviz.runs.companion_results import AblateResult, SentimentResult
from stereoviz.runs.detect_result import DetectResult
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.results import AuditResult, Result
from stereoviz.runs.words_result import Filter, WordsResult

_CHARTED_WORDS = 10


def tables(result: Result) -> dict[str, pd.DataFrame]:
    match result:
        case AuditResult():
            named = {"findings": pd.DataFrame(findings.of(result))}
            return named | {
                f"{role}/{name}": table
                for role, part in result.parts.items()
                for name, table in tables(part).items()
            }
        case ProbeResult():
            return {
                "heads": result.corrected().table(),
                "layers": result.corrected().layer_totals(),
                "ablation": result.ablation(),
                "accuracies": result.accuracy_table(),
            }
        case PruneResult():
            return {"curves": CurveView(result).points}
        case WordsResult():
            return {group: result.ranked(group, Filter()) for group in result.groups}
        case AblateResult():
            return {"ablation": result.ablation()}
        case DetectResult():
            return {"f1": detect_tables.f1_scores([result])}
        case SentimentResult():
            return {"accuracy": pd.DataFrame([result.accuracy()])}
        case _:
            return {result.run.kind: result.table()}


def charts(result: Result) -> dict[str, go.Figure]:
    match result:
        case AuditResult():
            return own_charts(result) | {
                f"{role}/{name}": chart
                for role, part in result.parts.items()
                for name, chart in charts(part).items()
            }
        case _:
            return own_charts(result)


def own_charts(result: Result) -> dict[str, go.Figure]:
    """Without those of an audit's parts."""
    match result:
        case AuditResult() if agreement := findings.base_agreement(result):
            shape, table = agreement.first.shape, agreement.difference()
            return {"difference": heatmap(shape, table, measure="this model less its base")}
        case ProbeResult():
            return {
                "heatmap": heatmap(result.shape, result.corrected().table()),
                "ablation": probe_charts.ablation(result.ablation(), "probability"),
                "accuracies": probe_charts.accuracies(result.accuracy_table()),
            }
        case PruneResult():
            view, best = CurveView(result), result.recommended_k()
            drop = result.spec.max_lms_drop
            curves = pruning_charts.curves(
                view.points, view.control_band, view.shapley_in_order, best, drop, view.useful_k
            )
            return {"curves": curves}
        case WordsResult():
            return {
                group: word_charts.bars(ranked.head(_CHARTED_WORDS), raw=False)
                for group, ranked in tables(result).items()
                if len(ranked)
            }
        case AblateResult():
            return {"ablation": probe_charts.ablation(result.ablation(), "probability")}
        case AccuracyResult():
            return {"accuracy": _accuracy(result.table())}
        case _:
            return {}


def _accuracy(table: pd.DataFrame) -> go.Figure:
    traces = []
    for measure, name, colour in (
        ("accuracy", "accuracy", BLUE),
        ("unchanged", "verdicts unchanged", TEAL),
    ):
        curve = table[table["measure"] == measure]
        line = {"x": curve["k"].tolist(), "y": curve["value"].tolist(), "line": {"color": colour}}
        traces += [
            band(curve["k"], curve["low"], curve["high"], colour),
            {"type": "scatter", "name": name, "mode": "lines+markers"} | line,
        ]
    axes = {"xaxis": {"title": {"text": "heads pruned"}}, "yaxis": {"tickformat": ".0%"}}
    return figure(traces, 320, showlegend=True, **axes)
