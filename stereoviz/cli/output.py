"""Results on standard output, progress on standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.figures import probe_text
from stereoviz.figures.wording import duration
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.store import State
from stereoviz.runs.workspace import Watcher


@contextmanager
def progress() -> Iterator[Watcher]:
    """A bar in a terminal; in a log, a line for each stage."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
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
    spec = result.spec
    title = f"Run {result.run.id}: {spec.model} on {spec.data_name}"
    print(title, *_probe_paragraphs(result), sep="\n\n")


def table(rows: pd.DataFrame, decimals: int = 1) -> str:
    return rows.to_string(index=False, float_format=f"{{:.{decimals}f}}".format)


def _probe_paragraphs(result: ProbeResult) -> list[str]:
    top = result.values().table().sort_values("rank").head(10)
    return [
        probe_text.headline(result),
        table(top[["rank", "head", "value", "low", "high"]], decimals=4),
        probe_text.probe_quality(result),
        probe_text.precision(result),
        probe_text.ablation(result),
        corpora.describe(result.spec.data).caveat,
    ]
