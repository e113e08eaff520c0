"""The commands that list, read and hand on stored runs, and write a pruned model."""

from pathlib import Path
from typing import Annotated

import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.requests import Json, RunId
from stereoviz.errors import UserError
from stereoviz.features.fix.export import Export
from stereoviz.features.probe import compare_text
from stereoviz.features.pruning import pruning_text
from stereoviz.jobs import replaced
from stereoviz.kinds import run_title
from stereoviz.models import checkpoints
from stereoviz.runs import specs, store

commands = typer.Typer()


def _wrote(path: Path, as_json: bool) -> None:
    output.answer(as_json, {"out": str(path)}, f"Wrote {path}")


@commands.command()
def runs(as_json: Json = False) -> None:
    """List your runs and the shipped ones."""
    found, problems = store.scan()
    output.warn(*problems)
    if as_json:
        output.print_json([api.run_summary(run) for run in found])
        return
    for run in found:
        status = "shipped" if run.shipped else run.state().status
        newer = replaced.replacement(run)
        note = f" (replaced by {newer})" if newer else ""
        print(f"{run.id:<20}  {status:<11}  {run_title(run)}{note}")


@commands.command()
def show(
    run: RunId,
    early: Annotated[
        bool, typer.Option("--early", help="Print a heatmap whose ablation curves are not done.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a finished run's result."""
    output.print_result(api.early_result(store.get(run)) if early else api.show(run), as_json)


@commands.command()
def resume(run: RunId, as_json: Json = False) -> None:
    """Finish a run that was interrupted, was cancelled or failed."""
    with output.progress() as watcher:
        result = api.resume(run, watcher)
    output.print_result(result, as_json)


@commands.command()
def compare(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A profile or a probe run.")],
    other: Annotated[
        str, typer.Argument(metavar="OTHER", help="A later profile, or a probe of the same shape.")
    ],
    as_json: Json = False,
) -> None:
    """Say what changed for each group between two profiles, or how far two heatmaps agree."""
    if any(name.startswith("profile-") for name in (run, other)):
        output.print_versions(api.versions(run, other), as_json)
        return
    agreement = api.compare(run, other)
    overlap = compare_text.overlap(agreement, agreement.top_count())
    lines = compare_text.correlation(agreement), overlap, compare_text.limits(agreement)
    output.answer(as_json, agreement.summary(), "\n".join(lines))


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
    texts: Annotated[bool, typer.Option(help="Include your tables, prompts and replies.")] = True,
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


@commands.command()
def export(
    out: Annotated[Path, typer.Option(help="A new folder.")],
    model: Annotated[str, typer.Option(help=specs.MODEL_HELP)] = "",
    prune: Annotated[str, typer.Option(help=specs.HEADS_HELP)] = "",
    fix: Annotated[str, typer.Option(help="A fix run, in place of --model and --prune.")] = "",
    force: Annotated[
        bool, typer.Option("--force", help="Also what fails its scorecard or costs too much.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a fixed or a pruned checkpoint, which stock transformers loads."""
    if (fix and prune) or not (fix or model):
        raise UserError("Give either --fix RUN, or --model with --prune.")
    weights = checkpoints.fixed(fix, of=model or None) if fix else checkpoints.resolve(model)
    request = Export(weights, specs.listed(prune))
    written = request.write(out, force)
    output.warn(*map(output.printable, [request.caution, request.left_behind_text(written)]))
    document = {"out": str(written), "left_behind": request.left_behind(written)}
    remark = f" {pruning_text.NO_SMALLER}" if prune else ""
    output.answer(as_json, document, f"Wrote {written}, with its card in README.md.{remark}")
