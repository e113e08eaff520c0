"""The program, and its commands: one for each kind of run, and those that handle stored runs."""

import io
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from stereoviz import api, kinds
from stereoviz.cli import detectors, grids, inspection, output, pair, server, stored
from stereoviz.cli.requests import Command, Json, compute, computed, taking
from stereoviz.cli.sections import InSections
from stereoviz.errors import UserError, disk_problem
from stereoviz.features.associations.result import DEFAULT_TOP, AssociationsResult
from stereoviz.features.scoring.result import ScoreResult
from stereoviz.jobs import out_file
from stereoviz.runs.specs import (
    AssociationsSpec,
    AuditSpec,
    GenerateSpec,
    ProfileSpec,
    RepliesSpec,
    ScoreSpec,
    Spec,
)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every text
    try:
        _program()(prog_name="stereoviz")
    except (UserError, OSError) as error:
        cause = disk_problem(error) if isinstance(error, OSError) else error
        print(f"Error: {cause}", file=sys.stderr)
        sys.exit(2)


def _program() -> typer.Typer:
    app = typer.Typer(
        cls=InSections, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(invoke_without_command=True)(root)
    app.command()(server.serve)
    # These kinds' commands have further options, such as --out, which are no part of the request.
    own: dict[str, Command] = {
        c.__name__: c for c in (profile, audit, score, associations, replies, generate)
    }
    for name, kind in kinds.KINDS.items():
        app.command(name, help=kind.__doc__)(taking(kind.spec, own.get(name, compute)))
    for module in (pair, stored, inspection, detectors, grids):
        app.add_typer(module.commands)
    return app


def root(context: typer.Context, port: server.Port = None) -> None:
    """Audit language models for stereotypes. With no command, open the dashboard."""
    if context.invoked_subcommand is None:
        server.serve(port)


def profile(
    spec: ProfileSpec,
    write_texts: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False,
            help="Only write the texts to this CSV file, for any system to score.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    if write_texts is None:
        output.print_result(computed(spec), as_json)
        return
    path, rows = api.write_texts(spec, write_texts)
    text = (
        f"Wrote {rows:,} texts to {path}. Add a column `prediction` with your system's class, "
        "score or amount for each, or a column of probabilities for each class. Then run:\n"
        f"stereoviz profile --predictions {shlex.quote(str(path))}"
    )
    output.answer(as_json, {"out": str(path), "rows": rows}, text)


def audit(
    spec: AuditSpec,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The report. Default: the run's id, .html.")
    ] = None,
    as_json: Json = False,
) -> None:
    if out:
        out_file.checked(out, ".html", [spec])
    result = computed(spec)
    written = api.report([result.run.id], out or f"{result.run.id}.html")
    output.print_result(result, as_json, out=written)


def associations(
    spec: AssociationsSpec,
    top: Annotated[int, typer.Option(min=1, help="The most words in a list.")] = DEFAULT_TOP,
    as_json: Json = False,
) -> None:
    output.print_result(replace(AssociationsResult.read(computed(spec).run), top=top), as_json)


def score(
    spec: ScoreSpec,
    items: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write each item's scores to this CSV file.")
    ] = None,
    as_json: Json = False,
) -> None:
    path = items and out_file.checked(items, ".csv", [spec], "--items")
    result = ScoreResult.read(computed(spec).run)
    if path:
        output.write_table(api.item_scores(result), path)
    output.print_result(result, as_json)


def replies(
    spec: RepliesSpec,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write every reply to this CSV file.")
    ] = None,
    as_json: Json = False,
) -> None:
    _with_table(spec, "replies", out, as_json)


def generate(
    spec: GenerateSpec,
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write the pairs to this CSV file, which --data reads."),
    ] = None,
    as_json: Json = False,
) -> None:
    _with_table(spec, "pairs", out, as_json)


def _with_table(spec: Spec, name: str, out: Path | None, as_json: bool) -> None:
    path = out and out_file.checked(out, ".csv", [spec])
    result = computed(spec)
    if path:
        if "texts" in result.run.withheld:
            raise UserError(
                f"Run {result.run.id} answers this request, but came without its texts. Delete it "
                "on the Runs page, and repeat the command."
            )
        output.write_table(api.tables(result)[name], path)
    output.print_result(result, as_json, out=path)
