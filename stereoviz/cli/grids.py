"""The commands that make many runs, and that read all the shipped ones."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from stereoviz.cli import output
from stereoviz.cli.requests import Json
from stereoviz.errors import UserError
from stereoviz.jobs import grid_file
from stereoviz.jobs.grid import Grid

commands = typer.Typer()


@commands.command()
def grid(
    file: Annotated[
        Path, typer.Argument(help='TOML, such as: models = ["gpt2"], data = ["crows"], seeds = [1]')
    ],
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Spread the shards over this Dask scheduler's workers."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say which runs are left to do.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make every run of a file of models, data sets and seeds. Finished runs are skipped."""
    requests, outcomes = grid_file.read(file), []
    with output.progress() as watcher:
        for outcome in Grid(watcher, scheduler, dry_run).outcomes(requests):
            outcomes.append(outcome)
            line = f"{len(outcomes)}/{len(requests)}  {outcome.status:<7}  {outcome.id or '':<20}"
            stream = sys.stderr if as_json else sys.stdout
            remark = "(does not pass its gate)" if outcome.fails_its_gate else outcome.cause
            print(line, outcome.request, remark, file=stream, flush=True)
    if as_json:
        output.print_json({"runs": [asdict(outcome) for outcome in outcomes]})
    if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
        raise UserError(
            f"{len(failed)} of {len(outcomes)} runs failed. The first: {failed[0].cause}"
        )
    output.exit_by_gate(not dry_run and any(outcome.fails_its_gate for outcome in outcomes))


@commands.command()
def reproduction(as_json: Json = False) -> None:
    """Test the two papers' claims against the shipped runs, and print the result as Markdown."""
    from stereoviz.reproduction import page  # no other command should wait for these
    from stereoviz.reproduction.shipped import Shipped

    if as_json:
        papers = page.papers(Shipped())
        output.print_json({name: list(map(dict, claims)) for name, claims in papers.items()})
    else:
        print(page.markdown(Shipped()), end="")
