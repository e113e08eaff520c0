"""Results on standard output, progress on standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.features import copies
from stereoviz.features.detectors import cue_text
from stereoviz.features.detectors.explanation import Explanation
from stereoviz.features.detectors.verdicts import Cues
from stereoviz.features.profile.baselines import Versions
from stereoviz.features.profile.view import ProfileView
from stereoviz.jobs import replaced, withholding
from stereoviz.kinds import run_title, view_of
from stereoviz.present import tables
from stereoviz.present.view import Block
from stereoviz.present.wording import duration
from stereoviz.runs.files import write_atomically
from stereoviz.runs.store import State
from stereoviz.runs.workspace import Watcher

_FAILED_GATE = 3  # 2 is for bad input
# A model's reply may hold codes that a terminal would obey.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@contextmanager
def progress() -> Iterator[Watcher]:
    """A bar in a terminal; in a log, a line for each stage."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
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


@contextmanager
def counting(doing: str, total: int) -> Iterator[Callable[[int], None]]:
    """`progress`, for work that is no run."""
    with progress() as watch:

        def show(done: int) -> None:
            stage = f"{doing}: {done:,} of {total:,} done"
            watch(State(status="running", stage=stage, fraction=done / total))

        yield show


def print_json(document: Any) -> None:
    print(json.dumps(document, allow_nan=False))


def answer(as_json: bool, document: Any, text: str) -> None:
    """Print a command's answer: the document for a script, or the text for a person."""
    print(json.dumps(document, allow_nan=False) if as_json else text)


def warn(*warnings: str | None) -> None:
    """Print those that are not empty on standard error."""
    for warning in filter(None, warnings):
        print(f"Warning: {warning}", file=sys.stderr)


def tell(*lines: str) -> None:
    """Print them in a terminal only, since a user's texts do not belong in a log."""
    for line in lines if sys.stderr.isatty() else ():
        print(printable(line), file=sys.stderr)


def print_result(result: api.Result, as_json: bool, **written: Path | None) -> None:
    """A command's last step, since it gives the exit status. `written` are files, by JSON key."""
    if as_json:
        summary = result.summary()
        given = {
            k: copies.as_given(summary[k]) for k in ("data", "benchmark", "task") if k in summary
        }
        print_json(summary | given | {key: path and str(path) for key, path in written.items()})
    else:
        wrote = [f"Wrote {path}" for path in written.values() if path]
        print(printable("\n\n".join([*_paragraphs(result), *wrote])))
    exit_by_gate(result.fails_its_gate)


def exit_by_gate(fails: bool) -> None:
    if fails:
        raise typer.Exit(_FAILED_GATE)


def _paragraphs(result: api.Result) -> Iterator[str]:
    yield f"Run {result.run.id}: {run_title(result.run)}"
    if newer := replaced.replacement(result.run):
        yield f"{replaced.NOTICE} See: stereoviz show {newer}"
    view = view_of(result)
    for block in withholding.blocks(view, view.shown_blocks()):
        yield block if isinstance(block, str) else table(*block)


def print_versions(versions: Versions, as_json: bool) -> None:
    if as_json:
        print_json(versions.summary())
        return
    view = view_of(versions.after)
    assert isinstance(view, ProfileView)
    titles = [f"{own.run.id} ({run_title(own.run)})" for own in (versions.before, versions.after)]
    blocks: list[Block] = [
        "From {}\nto {}".format(*titles),
        view.changes_verdict(versions.changes),
        *view.changes_blocks(versions.changes, versions.before),
    ]
    print(printable("\n\n".join(b if isinstance(b, str) else table(*b) for b in blocks)))


def printable(text: str) -> str:
    return _CONTROL_CODES.sub("", text)


def print_explanation(explanation: Explanation, as_json: bool) -> None:
    document, masking, attention = explanation.document, explanation.masking, explanation.attention
    warn(cue_text.language_warning(document))
    if as_json:
        print_json(explanation.summary())
        return

    def side(title: str, name: str, cues: Cues) -> str:
        top, found = ", ".join(cues.text.pick(cues.top)) or "none", explanation.findings[name]
        return f"{title} (run {cues.run.id})\n{cue_text.finding(found)}. Top words: {top}."

    marked = document.flagged if len(document.sentences) > 1 else []
    paragraphs = [
        " ".join(filter(None, [cue_text.headline(document), cue_text.top_cues(document)])),
        "\n".join(f"Flagged: {sentence.text.original}" for sentence in marked),
        f"{cue_text.judge(document)} {cue_text.outside_speeches(document)}".strip(),
        f"{side('Masked text', 'masking', masking)}\n{masking.masked_text}",
    ]
    if attention:
        own = side(cue_text.attention_source(attention.run), "attention", attention)
        paragraphs += [
            f"{own} {cue_text.windows(attention)}".strip(),
            f"{cue_text.agreement(masking, attention)} {cue_text.NOT_A_CAUSE}",
        ]
    scope = cue_text.scope(document.panel.run_of(document.judgement.by))
    print(printable("\n\n".join([*filter(None, paragraphs), scope])))


def write_table(rows: pd.DataFrame, path: Path) -> None:
    try:
        write_atomically(path, tables.to_csv(rows))
    except OSError as error:
        raise UserError(f"Could not write {path} ({error.strerror}). Give another file.") from error


def table(rows: pd.DataFrame, decimals: int = 1) -> str:
    return rows.to_string(index=False, float_format=f"{{:.{decimals}f}}".format)
