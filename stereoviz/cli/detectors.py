"""The commands that train a detector and explain texts with one."""

import sys
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from rich.console import Console
from rich.progress import track

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.options import DATA_HELP, Json, compute, reads_tables
from stereoviz.cues.catalogue import DEFAULT_DATA
from stereoviz.data import tables, user_texts
from stereoviz.errors import UserError
from stereoviz.runs import specs

commands = typer.Typer()


@commands.command()
@reads_tables
def detect(
    columns: specs.Columns,
    data: Annotated[str, typer.Option(help=DATA_HELP)],
    method: Annotated[specs.Method, typer.Option()] = "relfreq",
    model: Annotated[
        str | None,
        typer.Option(help="The transformer: a hub id or a folder. Default: BETO or BERT-base."),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(help="1 tests on a held-out fifth. Default: 10, or 1 with a transformer."),
    ] = None,
    by_speech: Annotated[
        bool, typer.Option("--by-speech", help="Keep each speech within one fold.")
    ] = False,
    k: Annotated[
        int | None, typer.Option(help="How many words absfreq or relfreq keeps. Default: 1000.")
    ] = None,
    keep: Annotated[str, typer.Option(help="Words to keep as well, with commas between.")] = "",
    drop: Annotated[str, typer.Option(help="Words to mask as well, with commas between.")] = "",
    preset: Annotated[
        specs.Preset | None,
        typer.Option(help="frozen trains the head, lora (default) adapters too, full everything."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="Default: the preset's.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the training, not the folds.")] = None,
    as_json: Json = False,
) -> None:
    """Train a stereotype detector, and measure it on texts that it has not seen."""
    spec = specs.DetectSpec(
        data=data,
        method=method,
        model=model,
        folds=folds,
        by_speech=by_speech,
        k=k,
        keep=specs.listed(keep),
        drop=specs.listed(drop),
        preset=preset,
        epochs=epochs,
        seed=seed,
        **columns.model_dump(),
    )
    compute(spec, as_json)


@commands.command()
def explain(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]")] = None,
    detector: Annotated[
        list[str] | None,
        typer.Option(metavar="RUN", help="A detect or probe run. Give it twice, once a side."),
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(help=f"Whose detectors to use: {DEFAULT_DATA} (default), implicit (English)."),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="A txt file with a text a line, or a csv, tsv or xlsx."),
    ] = None,
    text_column: Annotated[str, typer.Option(help="The table's column of texts.")] = "text",
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="For --file: the CSV file to write or replace."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge a text, and show the words that each detector takes as its cues."""
    named = detector or []
    if file and out and text is None:
        _explain_file(file, text_column, out, api.explainer(named, data), as_json)
    elif text is None or file or out:
        raise UserError("Give either a text in quotes, or --file FILE with --out TABLE.csv.")
    elif len(text.split()) == 1 and text.lower().endswith(tables.SUFFIXES):
        raise UserError(f"{text} looks like a file. Give it as --file {text} --out TABLE.csv.")
    else:
        output.print_explanation(api.explainer(named, data)(text), as_json)


def _explain_file(
    file: Path, column: str, out: Path, explain_one: api.Explainer, as_json: bool
) -> None:
    texts = user_texts.read_texts(file, column)
    api.check_out(out, ".csv")
    if out.exists() and out.samefile(file):
        raise UserError("--out would overwrite the texts. Name another file.")
    shown = track(texts, "Explaining", console=Console(stderr=True), transient=True)
    rows = pd.DataFrame(api.explained_row(text, explain_one) for text in shown)
    rows.insert(0, "row", texts.index)
    noted = rows.pop("note")
    output.write_table(rows.assign(note=noted), out)
    if flagged := int((noted != "").sum()):
        print(f"Warning: {flagged} of the texts have a note. Read that column.", file=sys.stderr)
    if as_json:
        output.print_json({"out": str(out), "rows": len(rows), "notes": flagged})
    else:
        print(f"Wrote {out}, with a row for each of {len(rows)} texts.")
