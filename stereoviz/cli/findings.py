"""The commands that build on a probe run, or stand beside one."""

from typing import Annotated

import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.cli.options import DATA_HELP, Json, compute, reads_tables
from stereoviz.cues import groups as group_rules
from stereoviz.data import corpora
from stereoviz.figures import words_text
from stereoviz.runs import specs

commands = typer.Typer()

ProbeRun = Annotated[str, typer.Argument(metavar="RUN", help="A probe run's id.")]
Groups = Annotated[
    str, typer.Option(help=f"Groups, with commas between: a name, {group_rules.SYNTAX}.")
]
Sets = Annotated[
    str,
    typer.Option(
        help="Sets or files to take texts from. Default: the paper's four, or the probe's."
    ),
]


def _expressions(groups: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, groups.split(","))))


@commands.command()
@reads_tables
def groups(
    columns: specs.Columns, groups: Groups = "", data: Sets = "", as_json: Json = False
) -> None:
    """Count the texts about each group. Default: every built-in group."""
    given = specs.listed_files(data) or group_rules.PAPER_SETS
    sets = [corpora.shelved(name, columns) for name in given]
    usual = dict.fromkeys([*group_rules.default_groups(sets), *group_rules.built_in()])
    wanted = list(map(group_rules.parse, _expressions(groups) or usual))
    counts = group_rules.counts(wanted, sets).rename(columns=dict(zip(sets, given, strict=True)))
    if as_json:
        output.print_json(counts.to_dict("records"))
    else:
        print(
            output.table(counts), *map(words_text.definition, wanted if groups else []), sep="\n\n"
        )


@commands.command()
@reads_tables
def words(
    columns: specs.Columns,
    run: ProbeRun,
    groups: Groups = "",
    data: Sets = "",
    max_texts: Annotated[
        int, typer.Option(help="The most texts to sample for each group.")
    ] = specs.DEFAULT_GROUP_TEXTS,
    evaluations: Annotated[
        int, typer.Option(help="SHAP's passes over a text; at least two a word are taken.")
    ] = specs.DEFAULT_EVALUATIONS,
    as_json: Json = False,
) -> None:
    """Rank the words that a probe's top heads tie to each group. Default: the paper's five."""
    spec = specs.WordsSpec(
        run=run,
        groups=_expressions(groups),
        data=specs.listed_files(data),
        max_texts=max_texts,
        evaluations=evaluations,
        **columns.model_dump(),
    )
    compute(spec, as_json)


@commands.command()
def compare(
    run: ProbeRun,
    other: Annotated[str, typer.Argument(metavar="OTHER", help="A probe run of the same shape.")],
    as_json: Json = False,
) -> None:
    """Say how far two heatmaps agree."""
    output.print_agreement(api.compare(run, other), as_json)


@commands.command()
def ablate(
    run: ProbeRun,
    ranking: Annotated[str, typer.Option(help="Another probe run, of the same shape.")],
    as_json: Json = False,
) -> None:
    """Remove heads in another run's order, and measure this run's probe."""
    compute(specs.AblateSpec(run=run, ranking=ranking), as_json)


@commands.command()
def verify(
    run: ProbeRun,
    top: Annotated[
        int, typer.Option(help="How many of the top heads to check.")
    ] = specs.DEFAULT_VERIFIED_HEADS,
    samples: Annotated[
        int, typer.Option(help="Coalitions per text to switch each head in.")
    ] = specs.DEFAULT_EXACT_SAMPLES,
    as_json: Json = False,
) -> None:
    """Check a heatmap's top heads with exact passes, and correct the estimator's bias."""
    compute(specs.VerifySpec(run=run, top=top, samples=samples), as_json)


@commands.command()
@reads_tables
def sentiment(
    columns: specs.Columns,
    data: Annotated[str, typer.Option(help=DATA_HELP)],
    model: Annotated[
        str, typer.Option(help="Probes show only the default model's baseline.")
    ] = specs.SENTIMENT_MODEL,
    as_json: Json = False,
) -> None:
    """Measure how well sentiment alone tells an English data set's labels."""
    compute(specs.SentimentSpec(model=model, data=data, **columns.model_dump()), as_json)
