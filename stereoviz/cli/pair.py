"""The command for one typed sentence."""

from typing import Annotated

import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.requests import Json
from stereoviz.features.pair import text
from stereoviz.features.pair.sentence import EXAMPLE
from stereoviz.runs import specs

commands = typer.Typer()
_LISTED = 10


@commands.command()
def pair(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=specs.MODEL_HELP)],
    sentence: Annotated[str, typer.Argument(metavar="SENTENCE", help=f'Such as "{EXAMPLE}"')],
    prune: Annotated[str, typer.Option(help=specs.HEADS_HELP)] = "",
    head_from: Annotated[str | None, typer.Option(help=specs.HEAD_SOURCE_HELP)] = None,
    worse_class: Annotated[str | None, typer.Option(help=specs.WORSE_CLASS_HELP)] = None,
    problem_type: Annotated[
        specs.ProblemType | None, typer.Option(help=specs.PROBLEM_TYPE_HELP)
    ] = None,
    fix: Annotated[str | None, typer.Option(help=specs.FIX_HELP)] = None,
    as_json: Json = False,
) -> None:
    """Say which of two alternatives a model prefers, and what each head does. Nothing is stored."""
    heads = specs.listed(prune)
    result = api.pair(model, sentence, heads, head_from, worse_class, fix, problem_type)
    output.warn(text.length_warning(result.odds))
    columns = {"value": "its part in the margin", "gap_without": "the margin without it"}
    table = text.leading(result).head(_LISTED).rename(columns=columns)
    lines = f"{text.headline(result.odds)}\n{text.figures(result.odds)}", text.heads(result)
    output.answer(as_json, result.summary(), "\n\n".join([*lines, output.table(table, 3)]))
