"""The commands that look at a model or a data set, and store nothing."""

from functools import partial
from typing import Annotated, Any

import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.requests import Json, explained, taking
from stereoviz.data import corpora, user_tables
from stereoviz.features.audit import model_text
from stereoviz.features.words import groups as group_rules
from stereoviz.features.words import words_text
from stereoviz.present import data_text
from stereoviz.runs import specs

commands = typer.Typer()
reads_tables = partial(taking, specs.Columns)


@commands.command()
def preflight(
    model: Annotated[str, typer.Option(help=specs.MODEL_HELP)],
    head_from: Annotated[str | None, typer.Option(help=specs.HEAD_SOURCE_HELP)] = None,
    as_json: Json = False,
) -> None:
    """Say what a model is, what can be run on it, and how much time and memory that takes."""
    found = api.preflight(model, head_from)
    lines = (f"{label}: {text}" for label, text in model_text.card(found).items())
    output.answer(as_json, found, "\n".join(lines))


@commands.command()
@reads_tables
def data(
    columns: specs.Columns,
    name: Annotated[str, typer.Argument(metavar="DATA", help=explained(specs.DATA_HELP))],
    as_json: Json = False,
) -> None:
    """Read a data set, and count its texts, its classes and the rows that are skipped."""
    summary = _data_summary(name, columns)
    built_in = summary["skipped"] and not summary["skipped_rows"]
    skipped = f"{summary['skipped']} skipped as empty or repeated." if built_in else ""
    lines = data_text.balance(summary), data_text.labels(summary), skipped, summary["caveat"]
    warnings = data_text.conflicts(summary), summary["too_few"]
    output.answer(as_json, summary, "\n".join(filter(None, lines + warnings)))


def _data_summary(given: str, columns: specs.Columns) -> dict[str, Any]:
    """Read a data set and count its texts, without storing a copy."""
    if copy := corpora.own_copy(given, columns):
        return api.copy_summary(copy)
    (rows, skipped), data = corpora.read_frame(given), corpora.describe(given)
    about = user_tables.About(
        title=data.title, source=given, language=data.language, classes=data.classes
    )
    return api.copy_summary(user_tables.Copy("own", about, rows)) | {
        "skipped": skipped,
        "caveat": data.caveat,
    }


@commands.command()
@reads_tables
def groups(
    columns: specs.Columns,
    groups: Annotated[str, typer.Option(help=explained(specs.GROUPS_HELP))] = "",
    data: Annotated[str, typer.Option(help="Sets or files. Default: the paper's four.")] = "",
    as_json: Json = False,
) -> None:
    """Count the texts about each group. Default: every built-in group."""
    given = specs.listed_files(data) or group_rules.PAPER_SETS
    sets = [corpora.stored_name(name, columns) for name in given]
    usual = dict.fromkeys([*group_rules.default_groups(sets), *group_rules.built_in()])
    wanted = list(map(group_rules.parse, specs.listed_phrases(groups) or usual))
    counts = group_rules.counts(wanted, sets).rename(columns=dict(zip(sets, given, strict=True)))
    if as_json:
        output.print_json(counts.to_dict("records"))
    else:
        definitions = map(words_text.definition, wanted if groups else [])
        counts["group"] = [group.title for group in wanted]
        print(output.table(counts), *definitions, sep="\n\n")
