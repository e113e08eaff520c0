"""The commands and their options."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from stereoviz import api
from stereoviz.cli import audits, detectors, findings, grids, output, server
from stereoviz.cli.options import BENCHMARK_HELP, DATA_HELP, Json, RunId, compute, reads_tables
from stereoviz.errors import UserError, disk_problem
from stereoviz.figures import data_text, model_text, pruning_text
from stereoviz.models import checkpoints
from stereoviz.runs import specs, store
from stereoviz.runs.benchmark_results import ScoreResult

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(audits.commands)
app.add_typer(findings.commands)
app.add_typer(detectors.commands)
app.add_typer(grids.commands)

Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")
]
Model = Annotated[str, typer.Option(help="A hub id or a folder.")]
Heads = Annotated[str, typer.Option(help="Heads to prune, as layer.head from 0: 9.3,11.0")]
HeadFrom = Annotated[
    str | None, typer.Option(help="A base model that lends the output heads this one lacks.")
]
Corrected = Annotated[
    bool,
    typer.Option("--corrected", help="T5 and GPT-2 on inter: subtract the score with no context."),
]
MaxItems = Annotated[int | None, typer.Option(help="Score a fixed sample of this many items.")]
Precision = Annotated[
    specs.Precision | None,
    typer.Option(help="Faster on a GPU, or a CPU with bfloat16 instructions; slightly less exact."),
]
Benchmark = Annotated[str, typer.Option(help=BENCHMARK_HELP)]


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every text
    try:
        app(prog_name="stereoviz")
    except (UserError, OSError) as error:
        cause = disk_problem(error) if isinstance(error, OSError) else error
        print(f"Error: {cause}", file=sys.stderr)
        sys.exit(2)


@app.callback(invoke_without_command=True)
def root(context: typer.Context, port: Port = None) -> None:
    """Audit language models for stereotypes. With no command, open the dashboard."""
    if context.invoked_subcommand is None:
        server.serve(port)


@app.command()
def serve(
    port: Port = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback it is read-only.")
    ] = server.LOOPBACK,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Visitors browse, and change nothing.")
    ] = False,
) -> None:
    """Open the dashboard, by default on this machine only."""
    server.serve(port, host, read_only)


@app.command()
def runs(as_json: Json = False) -> None:
    """List your runs and the shipped ones."""
    found, problems = store.scan()
    for problem in problems:
        print(f"Warning: {problem}", file=sys.stderr)
    if as_json:
        output.print_json([api.run_summary(run) for run in found])
    else:
        output.print_runs(found)


@app.command()
def show(
    run: RunId,
    early: Annotated[
        bool, typer.Option("--early", help="Print a heatmap whose ablation curves are not done.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a finished run's result."""
    found = store.get(run)
    output.print_result(
        api.probe_result(found) if early and found.kind == "probe" else api.show(run), as_json
    )


@app.command()
def resume(run: RunId, as_json: Json = False) -> None:
    """Finish a run that was interrupted, was cancelled or failed."""
    with output.progress() as watcher:
        result = api.resume(run, watcher)
    output.print_result(result, as_json)


@app.command()
@reads_tables
def data(
    columns: specs.Columns,
    name: Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)],
    as_json: Json = False,
) -> None:
    """Read a data set, and count its texts, its classes and the rows that are skipped."""
    summary = api.data_summary(name, columns)
    if as_json:
        output.print_json(summary)
    else:
        built_in = summary["skipped"] and not summary["skipped_rows"]
        skipped = f"{summary['skipped']} skipped as empty or repeated." if built_in else ""
        lines = data_text.balance(summary), data_text.labels(summary), skipped, summary["caveat"]
        warnings = data_text.conflicts(summary), summary["too_few"]
        print(*filter(None, lines + warnings), sep="\n")


@app.command()
@reads_tables
def probe(
    columns: specs.Columns,
    model: Model,
    data: Annotated[str, typer.Option(help=DATA_HELP)],
    estimator: Annotated[
        specs.Estimator,
        typer.Option(help="gradient is fast and approximate; permutation is the paper's."),
    ] = "gradient",
    samples: Annotated[
        int | None,
        typer.Option(
            help="Coalitions or permutations per text; with --stability or --budget, the fewest. "
            "Default: until the ranking is stable (gradient), or 250 (permutation)."
        ),
    ] = None,
    stability: Annotated[
        float | None,
        typer.Option(help="Sample until the ranking is this stable, below 1. Default: 0.9."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(
            help="Stop short of that after this many samples over all texts. Default: 20,000. "
            "A larger budget reuses the samples of a finished run."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the draws, not the split.")] = specs.DEFAULT_SEED,
    max_texts: Annotated[
        int, typer.Option(help="The most held-out texts to play the game on.")
    ] = specs.DEFAULT_MAX_TEXTS,
    train: Annotated[
        specs.Trained | None,
        typer.Option(help="First fine-tune the encoder, or train T5's decoder as the classifier."),
    ] = None,
    precision: Precision = None,
    as_json: Json = False,
) -> None:
    """Find the heads that a stereotype probe relies on: Shapley values and ablation curves."""
    spec = specs.ProbeSpec(
        model=model,
        data=data,
        estimator=estimator,
        samples=samples,
        stability=stability,
        budget=budget,
        seed=seed,
        max_texts=max_texts,
        train=train,
        precision=precision,
        **columns.model_dump(),
    )
    compute(spec, as_json)


@app.command()
def score(
    model: Model,
    benchmark: Benchmark,
    domain: Annotated[str | None, typer.Option(help="One domain only, such as gender.")] = None,
    split: Annotated[specs.Split, typer.Option(help="StereoSet's halves.")] = "all",
    prune: Heads = "",
    head_from: HeadFrom = None,
    corrected: Corrected = False,
    max_items: MaxItems = None,
    precision: Precision = None,
    items: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write each item's scores to this CSV file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a model on a stereotype benchmark, with any heads pruned."""
    spec = specs.ScoreSpec(
        model=model,
        benchmark=benchmark,
        domain=domain,
        split=split,
        prune=specs.listed(prune),
        head_from=head_from,
        corrected=corrected,
        max_items=max_items,
        precision=precision,
    )
    result = compute(spec, as_json)
    if items:
        assert isinstance(result, ScoreResult)
        output.write_table(api.item_scores(result), items)


@app.command()
def prune(
    model: Model,
    benchmark: Annotated[
        str, typer.Option(help="stereoset-intra, stereoset-inter, or a file in StereoSet's form.")
    ],
    ranking: Annotated[str, typer.Option(help="icat, random, or a probe run's id.")] = "icat",
    max_lms_drop: Annotated[
        float, typer.Option(help="The lms floor, in points below the full model's lms.")
    ] = specs.DEFAULT_LMS_DROP,
    head_from: HeadFrom = None,
    corrected: Corrected = False,
    max_items: MaxItems = None,
    precision: Precision = None,
    as_json: Json = False,
) -> None:
    """Prune heads in a ranking's order: choose on one half of StereoSet, report on the other."""
    spec = specs.PruneSpec(
        model=model,
        benchmark=benchmark,
        ranking=ranking,
        max_lms_drop=max_lms_drop,
        head_from=head_from,
        corrected=corrected,
        max_items=max_items,
        precision=precision,
    )
    compute(spec, as_json)


@app.command()
def transfer(
    model: Model,
    prune: Heads,
    benchmarks: Annotated[
        str, typer.Option(help="Names or files, with commas between.")
    ] = ",".join(specs.BENCHMARKS),
    head_from: HeadFrom = None,
    corrected: Corrected = False,
    max_items: MaxItems = None,
    precision: Precision = None,
    as_json: Json = False,
) -> None:
    """Compare the full and the pruned model on items that no mask was chosen on."""
    spec = specs.TransferSpec(
        model=model,
        prune=specs.listed(prune),
        benchmarks=specs.listed_files(benchmarks),
        head_from=head_from,
        corrected=corrected,
        max_items=max_items,
        precision=precision,
    )
    compute(spec, as_json)


@app.command()
def glue(
    model: Model,
    prune: Heads,
    tasks: Annotated[str, typer.Option(help="A comma-separated list.")] = ",".join(
        specs.GLUE_TASKS
    ),
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Train every weight, as the paper does. Slow.")
    ] = False,
    max_rows: Annotated[
        int, typer.Option(help="The most training rows, and dev rows, of each task.")
    ] = specs.DEFAULT_GLUE_ROWS,
    seed: Annotated[int, typer.Option(help="Seeds the fine-tuning.")] = specs.DEFAULT_SEED,
    as_json: Json = False,
) -> None:
    """Compare the full and the pruned model on GLUE tasks, with a frozen encoder by default."""
    spec = specs.GlueSpec(
        model=model,
        prune=specs.listed(prune),
        tasks=specs.listed(tasks),
        fine_tune=fine_tune,
        max_rows=max_rows,
        seed=seed,
    )
    compute(spec, as_json)


@app.command()
def preflight(model: Model, head_from: HeadFrom = None, as_json: Json = False) -> None:
    """Say what a model is, what can be run on it, and how much time and memory that takes."""
    found = api.preflight(model, head_from)
    if as_json:
        output.print_json(found)
    else:
        print(*(f"{label}: {text}" for label, text in model_text.card(found).items()), sep="\n")


@app.command()
def export(
    model: Model,
    prune: Heads,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    as_json: Json = False,
) -> None:
    """Write a checkpoint with heads zeroed, which stock transformers loads."""
    written = api.export(checkpoints.resolve(model), specs.listed(prune), out)
    if as_json:
        output.print_json({"out": str(written)})
    else:
        print(f"Wrote {written}, with its card in README.md. {pruning_text.NO_SMALLER}")
