"""What several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.data.corpora import BUILT_IN
from stereoviz.runs.specs import BENCHMARKS, Columns, Spec

DATA_HELP = (
    "A CSV, TSV, xlsx, JSON lines or Parquet file, a hub data set's owner/name, or one of: "
    f"{', '.join(BUILT_IN)}."
)
BENCHMARK_HELP = (
    f"One of {', '.join(BENCHMARKS)}; a table with the columns sent_more and sent_less; "
    "or a file in StereoSet's form, as FILE.json:intra or FILE.json:inter."
)
RunId = Annotated[str, typer.Argument(metavar="RUN", help="An id from `stereoviz runs`.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def compute(spec: Spec, as_json: bool) -> api.Result:
    with output.progress() as watcher:
        result = api.compute(spec, watcher)
    output.print_result(result, as_json)
    return result


_COLUMN_HELP = {
    "text_column": "Your table's column of texts. Default: text.",
    "label_column": "Its column of labels. Default: label.",
    "positive": "The label that marks a stereotype. Not needed for 1/0, yes/no or true/false.",
    "group_column": "Its column of who each text is about. Default: group, if there is one.",
    "language": "A code such as en or fr, for stop words. Default: detected.",
    "max_rows": "Use a fixed sample of this many of its rows.",
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `Columns`, which it receives as its first argument."""

    @wraps(command)
    def with_columns(**options: Any) -> None:
        command(Columns(**{name: options.pop(name) for name in _COLUMN_HELP}), **options)

    added = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=typer.Option(None, help=text),
            annotation=(int if name == "max_rows" else str) | None,
        )
        for name, text in _COLUMN_HELP.items()
    ]
    parameters = [*list(signature(command).parameters.values())[1:], *added]
    vars(with_columns)["__signature__"] = Signature(parameters)
    with_columns.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_columns
