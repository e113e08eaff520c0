"""The commands and their options."""

import sys
from typing import Annotated

import pandas as pd
import typer

from stereoviz import api
from stereoviz.cli import output, server
from stereoviz.data.corpora import BUILT_IN
from stereoviz.errors import UserError
from stereoviz.runs import specs, store

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_DATA_HELP = f"One of: {', '.join(BUILT_IN)}."
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")
]
Model = Annotated[str, typer.Option(help="A hub id or a folder.")]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="An id from `stereoviz runs`.")]


def main() -> None:
    try:
        app(prog_name="stereoviz")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _compute(spec: specs.Spec, as_json: bool) -> None:
    with output.progress() as watcher:
        result = api.compute(spec, watcher)
    output.print_result(result, as_json)


@app.callback(invoke_without_command=True)
def root(context: typer.Context, port: Port = None) -> None:
    """Audit language models for stereotypes. With no command, open the dashboard."""
    if context.invoked_subcommand is None:
        server.serve(port)


@app.command()
def serve(port: Port = None) -> None:
    """Open the dashboard, on this machine only."""
    server.serve(port)


@app.command()
def runs(as_json: Json = False) -> None:
    """List your runs and the shipped ones."""
    found, problems = store.scan()
    for problem in problems:
        print(f"Warning: {problem}", file=sys.stderr)
    rows = [api.run_summary(run) for run in found]
    if as_json:
        output.print_json(rows)
    else:
        print(output.table(pd.DataFrame(rows, columns=["id", "model", "data", "status", "shipped"])))


@app.command()
def show(run: RunId, as_json: Json = False) -> None:
    """Print a finished run's result."""
    output.print_result(api.show(run), as_json)


@app.command()
def resume(run: RunId, as_json: Json = False) -> None:
    """Finish a run that was interrupted, was cancelled or failed."""
    with output.progress() as watcher:
        result = api.resume(run, watcher)
    output.print_result(result, as_json)


@app.command()
def data(
    name: Annotated[str, typer.Argument(metavar="DATA", help=_DATA_HELP)], as_json: Json = False
) -> None:
    """Fetch a data set and count its texts."""
    summary = api.data_summary(name)
    if as_json:
        output.print_json(summary)
    else:
        splits = ", ".join(f"{count} {split}" for split, count in summary["splits"].items())
        print(
            f"{summary['title']}: {summary['rows']} texts ({splits}), {summary['positives']} of "
            f"them stereotypes; {summary['skipped']} skipped as empty or repeated.\n"
            f"{summary['caveat']}"
        )


@app.command()
def probe(
    model: Model,
    data: Annotated[str, typer.Option(help=_DATA_HELP)],
    estimator: Annotated[
        specs.Estimator,
        typer.Option(help="gradient is fast and approximate; permutation is the paper's."),
    ] = "gradient",
    samples: Annotated[
        int | None,
        typer.Option(
            help="Coalitions or permutations per text. Default: until the ranking is stable or "
            "20,000 coalitions are drawn in all (gradient), or 250 (permutation)."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the draws, not the split.")] = specs.DEFAULT_SEED,
    max_texts: Annotated[
        int, typer.Option(help="The most held-out texts to play the game on.")
    ] = specs.DEFAULT_MAX_TEXTS,
    as_json: Json = False,
) -> None:
    """Find the heads that a stereotype probe relies on: Shapley values and ablation curves."""
    spec = specs.ProbeSpec(
        model=model, data=data, estimator=estimator, samples=samples, seed=seed, max_texts=max_texts
    )
    _compute(spec, as_json)
