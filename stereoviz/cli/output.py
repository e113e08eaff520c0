"""Results on standard output, progress on standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from stereoviz import api
from stereoviz.cues.explanation import Explanation
from stereoviz.cues.verdicts import Cues
from stereoviz.errors import UserError
from stereoviz.figures import (
    compare_text,
    cue_text,
    detect_tables,
    detect_text,
    probe_text,
    pruning_text,
    tables,
    words_text,
)
from stereoviz.figures.titles import run_title
from stereoviz.figures.wording import duration
from stereoviz.runs import store
from stereoviz.runs.agreement import Agreement
from stereoviz.runs.benchmark_results import PruneResult, ScoreResult, TransferResult
from stereoviz.runs.companion_results import AblateResult, SentimentResult
from stereoviz.runs.detect_result import DetectResult
from stereoviz.runs.glue_result import GlueResult
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.store import Run, State
from stereoviz.runs.verify_result import VerifyResult
from stereoviz.runs.words_result import Filter, WordsResult
from stereoviz.runs.workspace import Watcher


@contextmanager
def progress() -> Iterator[Watcher]:
    """A bar in a terminal; in a log, a line for each stage."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task, last_stage = bar.add_task("Preparing", total=1), ""

        def watch(state: State) -> None:
            nonlocal last_stage
            left = f", about {duration(state.seconds_left)} left" if state.seconds_left else ""
            bar.update(task, description=state.stage + left, completed=state.fraction)
            if not console.is_terminal and state.stage != last_stage:
                print(f"{state.fraction:4.0%} {state.stage}{left}", file=sys.stderr)
            last_stage = state.stage

        yield watch


def print_json(document: Any) -> None:
    print(json.dumps(document, allow_nan=False))


def print_result(result: api.Result, as_json: bool) -> None:
    if as_json:
        print_json(result.summary())
        return
    paragraphs = filter(None, _paragraphs(result))
    print(f"Run {result.run.id}: {run_title(result.run)}", *paragraphs, sep="\n\n")


def print_explanation(explanation: Explanation, as_json: bool) -> None:
    masking, attention = explanation.masking, explanation.attention
    for warning in (cue_text.language_warning(masking), attention and cue_text.windows(attention)):
        if warning:
            print(f"Warning: {warning}", file=sys.stderr)
    if as_json:
        print_json(explanation.summary())
        return

    def side(title: str, name: str, cues: Cues) -> str:
        top = ", ".join(cues.text.pick(cues.top)) or "none"
        found = cue_text.finding(explanation.findings[name])
        return f"{title} (run {cues.run.id})\n{found}. Top cues: {top}."

    paragraphs = [
        cue_text.headline(explanation),
        f"{side('Masked text', 'masking', masking)}\n{masking.masked_text}",
    ]
    if attention:
        paragraphs += [
            side(cue_text.attention_source(attention.run), "attention", attention),
            f"{cue_text.agreement(masking, attention)} {cue_text.NOT_A_CAUSE}",
        ]
    print(*paragraphs, cue_text.scope(masking.run), sep="\n\n")


def print_agreement(agreement: Agreement, as_json: bool) -> None:
    if as_json:
        print_json(agreement.summary())
    else:
        overlap = compare_text.overlap(agreement, agreement.top_count())
        print(
            compare_text.correlation(agreement), overlap, compare_text.limits(agreement), sep="\n"
        )


def print_runs(runs: list[Run]) -> None:
    for run in runs:
        status = "shipped" if run.shipped else run.state().status
        print(f"{run.id:<19}  {status:<11}  {run_title(run)}")


def write_table(rows: pd.DataFrame, path: Path) -> None:
    try:
        path.write_bytes(tables.to_csv(rows))
    except OSError as error:
        raise UserError(f"Could not write {path} ({error.strerror}). Give another file.") from error


def table(rows: pd.DataFrame, decimals: int = 1) -> str:
    return rows.to_string(index=False, float_format=f"{{:.{decimals}f}}".format)


def _paragraphs(result: api.Result) -> list[str]:
    match result:
        case ProbeResult():
            return _probe_paragraphs(result)
        case ScoreResult():
            rows = tables.result_table(result)
            legend = pruning_text.legend(result.spec.benchmark)
            return [table(rows), legend, pruning_text.few_items(rows["n"])]
        case DetectResult():
            return [
                detect_text.headline(result),
                table(detect_tables.shown_f1(detect_tables.f1_scores([result]))),
                detect_text.ensemble_gain(result),
                detect_text.ORACLE * result.spec.has_transformer,
                detect_text.LEAK * (result.spec.masking_method == "relfreq"),
                detect_text.caveats(result),
            ]
        case SentimentResult():
            return [probe_text.sentiment(result)]
        case AblateResult():
            return [
                probe_text.ablation(result),
                table(result.ablation().rename(columns={"value": "probability"}), decimals=3),
            ]
        case VerifyResult():
            return [probe_text.verification(result), table(tables.verified_table(result))]
        case WordsResult():
            return _words_paragraphs(result)
        case PruneResult():
            return _prune_paragraphs(result)
        case TransferResult() | GlueResult():
            rows = tables.result_table(result)
            return [table(rows), pruning_text.few_items(rows["n"])]


def _prune_paragraphs(result: PruneResult) -> list[str]:
    k = result.recommended_k()
    paragraphs = [
        pruning_text.ranking(result.spec),
        f"On the {len(result.report.rows)} items of the report half:",
        table(tables.scores_table(pd.DataFrame(result.summary()["points"]).drop(columns="change"))),
        pruning_text.legend(result.spec.benchmark),
        pruning_text.recommendation(result, result.spec.max_lms_drop),
    ]
    if k:
        change = pruning_text.change(result.compare(result.curve()[k]), k)
        paragraphs += [change, f"Heads: {','.join(result.heads(k))}"]
    return paragraphs


def _probe_paragraphs(result: ProbeResult) -> list[str]:
    top = result.corrected().table().sort_values("rank").head(10)
    return [
        probe_text.headline(result),
        table(top[["rank", "head", "value", "low", "high"]], decimals=4),
        probe_text.probe_quality(result),
        probe_text.precision(result),
        probe_text.ablation(result),
        probe_text.caveats(result),
    ]


def _words_paragraphs(result: WordsResult) -> list[str]:
    lists = [
        f"{words_text.sample(result, group)}\n{table(top, 3) if len(top) else 'No word is listed.'}"
        for group in result.groups
        for top in [result.ranked(group, Filter()).head(10)]
    ]
    probe = store.find(result.spec.run)
    quality = probe_text.probe_quality(api.probe_result(probe)) if probe and probe.done else ""
    return [*lists, words_text.method(Filter()), quality, words_text.CAVEAT]
