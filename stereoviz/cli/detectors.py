"""The command that explains texts with a detector."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from rich.console import Console
from rich.progress import track

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.requests import Json
from stereoviz.data import tables, user_texts
from stereoviz.errors import UserError
from stereoviz.features.detectors import cue_tables, verdicts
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
    """Judge a text, and show the words that each detector takes as its cues."""
    named = detector or []
    if file and out and text is None:
        path = out_file.checked(out, ".csv", [file])
        options = specs.FileOptions(encoding=encoding, sheet=sheet)
        texts = user_texts.read_texts(file, text_column, options)
        _explain_file(texts, path, api.explainer(named, data), as_json)
    elif text is None or file or out:
        raise UserError("Give either a text in quotes, or --file FILE with --out TABLE.csv.")
    elif len(text.split()) == 1 and text.lower().endswith(tables.SUFFIXES):
        raise UserError(f"{text} looks like a file. Give it as --file {text} --out TABLE.csv.")
    else:
        output.print_explanation(api.explainer(named, data)(text), as_json)


def _explain_file(texts: pd.Series, out: Path, explain_one: api.Explainer, as_json: bool) -> None:
    shown = track(texts, "Explaining", console=Console(stderr=True), transient=True)
    rows = pd.DataFrame(_explained_row(text, explain_one) for text in shown)
    rows.insert(0, "row", texts.index)
    noted = rows.pop("note")
    output.write_table(rows.assign(note=noted), out)
    if flagged := int((noted != "").sum()):
        output.warn(f"{flagged} of the texts have a note. Read that column.")
    document = {"out": str(out), "rows": len(rows), "notes": flagged}
    output.answer(
        as_json, document, f"Wrote {out}, with a row for each text: {len(rows):,} in all."
    )


def _explained_row(text: str, explain_one: api.Explainer) -> dict[str, object]:
    """Return a text's row of the output. One that cannot be judged has the reason as its note."""
    try:
        verdicts.checked(text)
    except UserError as error:
        return {"text": text, "note": str(error)}
    return {"text": text} | cue_tables.file_row(explain_one(text))
