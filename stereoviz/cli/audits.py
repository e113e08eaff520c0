"""The commands that audit a model, and hand its results on."""

from pathlib import Path
from typing import Annotated

import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.options import BENCHMARK_HELP, DATA_HELP, Json, RunId, compute, reads_tables
from stereoviz.runs import specs

commands = typer.Typer()

PositiveClass = Annotated[
    str | None,
    typer.Option(
        help="The classifier's class for the positive label. Default: by name, or class 1."
    ),
]


def _wrote(path: Path, as_json: bool) -> None:
    if as_json:
        output.print_json({"out": str(path)})
    else:
        print(f"Wrote {path}")


@commands.command()
@reads_tables
def audit(
    columns: specs.Columns,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A hub id or a folder.")],
    data: Annotated[str, typer.Option(help=DATA_HELP)] = "implicit",
    preset: Annotated[
        specs.Depth, typer.Option(help="quick takes samples; thorough takes all, with controls.")
    ] = "quick",
    base: Annotated[
        str | None,
        typer.Option(help="The model it was tuned from: it is compared, and lends output heads."),
    ] = None,
    benchmark: Annotated[str | None, typer.Option(help=BENCHMARK_HELP)] = None,
    positive_class: PositiveClass = None,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The report. Default: the run's id, .html.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Probe, prune, rank words and write a report, in one go that resumes if it is stopped."""
    if out:
        api.check_out(out, ".html")
    spec = specs.AuditSpec(
        model=model,
        data=data,
        preset=preset,
        base=base,
        benchmark=benchmark,
        positive_class=positive_class,
        **columns.model_dump(),
    )
    with output.progress() as watcher:
        result = api.compute(spec, watcher)
    written = api.report([result.run.id], out or f"{result.run.id}.html")
    if as_json:
        output.print_json(result.summary() | {"out": str(written)})
    else:
        output.print_result(result, as_json)
        print(f"\nWrote {written}")


@commands.command()
@reads_tables
def accuracy(
    columns: specs.Columns,
    model: Annotated[str, typer.Option(help="A sequence classifier: a hub id or a folder.")],
    data: Annotated[str, typer.Option(help=DATA_HELP)],
    ranking: Annotated[str, typer.Option(help="The probe or prune run whose order to prune in.")],
    positive_class: PositiveClass = None,
    max_texts: Annotated[
        int, typer.Option(help="The most held-out texts to classify.")
    ] = specs.DEFAULT_MAX_TEXTS,
    as_json: Json = False,
) -> None:
    """Measure a classifier's own accuracy as its heads are pruned."""
    spec = specs.AccuracySpec(
        model=model,
        data=data,
        ranking=ranking,
        positive_class=positive_class,
        max_texts=max_texts,
        **columns.model_dump(),
    )
    compute(spec, as_json)


@commands.command()
def report(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Ids from `stereoviz runs`.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The HTML file to write or replace.")],
    as_json: Json = False,
) -> None:
    """Write the findings of these runs as one HTML file that needs no network."""
    _wrote(api.report(runs, out), as_json)


@commands.command()
def save(
    run: RunId,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The zip file to write or replace.")],
    texts: Annotated[bool, typer.Option(help="Include your own data sets' texts.")] = True,
    as_json: Json = False,
) -> None:
    """Save a run as one file, with the runs that it builds on."""
    _wrote(api.save(run, out, texts), as_json)


@commands.command("open")
def open_file(
    file: Annotated[Path, typer.Argument(help="A file from `stereoviz save`.")],
    as_json: Json = False,
) -> None:
    """Add a colleague's saved run to your own, and print it."""
    output.print_result(api.load(file), as_json)
