"""The command that explains texts with a detector."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.requests import Json
from stereoviz.data import tables, user_texts
from stereoviz.errors import UserError
from stereoviz.features.detectors import cue_text, many_texts
from stereoviz.features.detectors.panel import Panels
from stereoviz.jobs import out_file
from stereoviz.runs import specs

commands = typer.Typer()


@commands.command()
def explain(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]")] = None,
    detector: Annotated[
        list[str] | None,
        typer.Option(metavar="RUN", help="A detect or probe run. Give it twice, once a side."),
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(
            help="Whose detectors to use: english, immigrants or another. Default: by language."
        ),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="A txt file with a text a line, or a csv, tsv or xlsx."),
    ] = None,
    text_column: Annotated[str, typer.Option(help="The table's column of texts.")] = "text",
    encoding: Annotated[str | None, typer.Option(help=specs.ENCODING_HELP)] = None,
    sheet: Annotated[str | None, typer.Option(help=specs.SHEET_HELP)] = None,
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="For --file: the CSV file to write or replace."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge a text or a file of texts, and show the words that made each verdict."""
    named = detector or []
    if file and out and text is None:
        path = out_file.checked(out, ".csv", [file])
        options = specs.FileOptions(encoding=encoding, sheet=sheet)
        texts = user_texts.read_texts(file, text_column, options)
        _explain_file(texts, path, Panels(named, data), as_json)
    elif text is None or file or out:
        raise UserError("Give either a text in quotes, or --file FILE with --out TABLE.csv.")
    elif len(text.split()) == 1 and text.lower().endswith(tables.SUFFIXES):
        raise UserError(f"{text} looks like a file. Give it as --file {text} --out TABLE.csv.")
    else:
        output.print_explanation(api.explainer(named, data)(text), as_json)


def _explain_file(texts: pd.Series, out: Path, panels: Panels, as_json: bool) -> None:
    done = many_texts.Progress(out, texts, panels)
    with output.counting("Judging", len(texts)) as show:
        for rows in many_texts.batches(texts, panels, len(done.rows)):
            done.add(rows)
            show(len(done.rows))
    table = many_texts.table(texts, done.rows)
    output.write_table(table, out)
    done.discard()
    totals, groups = many_texts.totals(table), many_texts.by_group(table)
    if totals["notes"]:
        output.warn(f"{totals['notes']} of the texts have a note. Read that column.")
    summary = (
        cue_text.of_many(totals),
        output.table(groups),
        f"Wrote {out}, with a row for each text.",
    )
    document = {"out": str(out), **totals, "groups": groups.to_dict("records")}
    output.answer(as_json, document, "\n\n".join(summary))
