"""Commands made from specs: each field of a request is an option."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from stereoviz import api, kinds
from stereoviz.cli import output
from stereoviz.data.corpora import BUILT_IN
from stereoviz.evaluation import tasks
from stereoviz.features.words import groups
from stereoviz.jobs.execute import run_in_foreground
from stereoviz.jobs.run_file import with_baseline_opened
from stereoviz.runs import specs
from stereoviz.runs.specs import Columns, Options, Spec

Command = Callable[..., None]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="An id from `stereoviz runs`.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def compute(spec: Spec, as_json: Json = False) -> None:
    """The command of every kind that needs none of its own."""
    output.print_result(computed(spec), as_json)


def computed(spec: Spec) -> api.Result:
    with output.progress() as watcher:
        manifest = kinds.plan(with_baseline_opened(spec))
        output.warn(*kinds.warnings(manifest))
        output.tell(*kinds.preview(manifest))
        return kinds.result_of(run_in_foreground(manifest, watcher))


def explained(description: str | None) -> str | None:
    """Fill the {sets}, {tasks} and {groups} of an option's help, which specs cannot import."""
    lists = {"sets": ", ".join(BUILT_IN), "tasks": ", ".join(tasks.TASKS), "groups": groups.SYNTAX}
    return description and description.format(**lists)


def taking(request: type[Options], command: Command) -> Command:
    """Gives a command the fields of `request` as options, which become its first argument."""
    fields = {name: request.model_fields[name] for name in request.option_names()}

    @wraps(command)
    def with_options(**given: Any) -> None:
        values = {name: _parsed(field, given.pop(name)) for name, field in fields.items()}
        command(request(**values), **given)

    own = [p.replace(kind=p.KEYWORD_ONLY) for p in signature(command).parameters.values()][1:]
    added = [_parameter(name, field, name == request.ARGUMENT) for name, field in fields.items()]
    parameters = [*own, *added] if request is Columns else [*added, *own]
    vars(with_options)["__signature__"] = Signature(parameters)
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def _is_list(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is tuple


def _parsed(field: FieldInfo, value: Any) -> Any:
    if not _is_list(field):
        return value
    ways = [note.split for note in field.metadata if isinstance(note, specs.Typed)]
    return (ways[0] if ways else specs.listed)(value)


def _parameter(name: str, field: FieldInfo, is_argument: bool) -> Parameter:
    default, text = ... if field.is_required() else field.default, explained(field.description)
    annotation = _plain(field.annotation)
    if _is_list(field):
        annotation, default = str, default if field.is_required() else ",".join(field.default)
    if is_argument:
        declared = typer.Argument(default, metavar=name.upper(), help=text)
    else:
        declared = typer.Option(default, specs.flag(name), help=text)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=declared, annotation=annotation)


def _plain(annotation: Any) -> Any:
    """Strip pydantic's constraints from a type. The spec checks them itself."""
    if get_origin(annotation) in (Union, UnionType):
        [inner] = (part for part in get_args(annotation) if part is not NoneType)
        return _plain(inner) | None
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
