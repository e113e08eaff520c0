"""What several commands share."""

from typing import Annotated

import typer

from stereoviz import api
from stereoviz.cli import output
from stereoviz.data.corpora import BUILT_IN
from stereoviz.runs.specs import Spec

DATA_HELP = f"One of: {', '.join(BUILT_IN)}."
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def compute(spec: Spec, as_json: bool) -> api.Result:
    with output.progress() as watcher:
        result = api.compute(spec, watcher)
    output.print_result(result, as_json)
    return result
