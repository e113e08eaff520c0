"""Between a request as the user gave it and one that names the stored copies of their files."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from stereoviz.data import corpora, user_tables
from stereoviz.data.user_files import NeedsOption
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.runs import store
from stereoviz.runs.specs import BenchmarkColumns, Columns, PairColumns, Spec, flag

_FIELDS = (
    "data", "benchmark", "benchmarks", "task", "templates", "terms", "predictions", "queries",
    "documents", "probe_data",
)  # fmt: skip


def _renamed(spec: Spec, fields: Iterable[str], rename: Callable[[str], str]) -> dict[str, Any]:
    """Return the new value of each of these fields that holds a name, or several."""
    return {
        field: tuple(map(rename, value)) if isinstance(value, tuple) else rename(value)
        for field in fields
        if (value := getattr(spec, field, None)) and field not in spec.DERIVED
    }


def _benchmark_field(spec: Spec, option: str) -> str:
    """A request that also reads a table of texts has options of its own for its benchmark."""
    own = f"benchmark_{option}"
    return own if own in type(spec).model_fields else option


def _with_benchmarks(spec: Spec) -> dict[str, Any]:
    fields = {option: _benchmark_field(spec, option) for option in BenchmarkColumns.model_fields}
    columns = BenchmarkColumns(**{option: getattr(spec, field) for option, field in fields.items()})
    store_table = partial(tasks.stored_name, columns=columns)
    try:
        changes = _renamed(spec, ("benchmark", "benchmarks", "task"), store_table)
    except NeedsOption as error:
        raise NeedsOption(error.cause, fields[error.option], error.advice) from error
    given = [field for field in fields.values() if getattr(spec, field) is not None]
    if given and all(getattr(spec, field) == value for field, value in changes.items()):
        raise UserError(f"{flag(given[0])} applies to a benchmark in a file. Leave it out.")
    return changes | dict.fromkeys(given)


def with_copies(spec: Spec) -> Spec:
    """Reads each file that the request names. Its copy is stored only with a run: see `kept`."""
    changes = _with_benchmarks(spec) if isinstance(spec, PairColumns) else {}
    if isinstance(spec, Columns):
        columns = Columns(**spec.model_dump(include=set(Columns.model_fields)))
        if spec.CORPUS == "data":  # an audit may have a second table to read by them
            changes |= dict.fromkeys(Columns.model_fields)
        changes |= _renamed(spec, [spec.CORPUS], partial(corpora.stored_name, columns=columns))
    return spec.model_copy(update=changes)


def as_given(name: str) -> str:
    return user_tables.about(name).source if user_tables.is_name(name) else name


def names_in(spec: Spec) -> list[str]:
    """The copies that a planned request reads."""
    values = [getattr(spec, field, None) or () for field in _FIELDS]
    names = [name for value in values for name in ([value] if isinstance(value, str) else value)]
    return list(filter(user_tables.is_name, names))


def command_of(spec: Spec) -> str:
    """Return the command, with the user's files and options in place of the stored copies."""
    changes = _renamed(spec, _FIELDS, as_given)
    for name in names_in(spec):
        options = user_tables.about(name).options
        if not corpora.is_own(name):
            changes |= {_benchmark_field(spec, option): value for option, value in options.items()}
        elif isinstance(spec, Columns):
            changes |= options
    return spec.model_copy(update=changes).command()


@contextmanager
def kept(spec: Spec) -> Iterator[None]:
    """Stores a request's copies for the run that the block stores. A refusal takes them back."""
    new = [name for name in names_in(spec) if user_tables.keep(name)]
    try:
        yield
    finally:
        _delete_unused(new)
        for name in names_in(spec):
            if user_tables.folder(name).exists():
                user_tables.release(name)


def delete_with_copies(run: store.Run) -> None:
    """A user's texts leave the store with the last run that reads them."""
    store.delete(run)
    if not store.scan()[1]:  # a run that cannot be opened may read any of them
        _delete_unused(names_in(run.manifest.spec))


def _delete_unused(names: Iterable[str]) -> None:
    if unused := set(names):
        unused -= {name for run in store.scan()[0] for name in names_in(run.manifest.spec)}
    for name in unused:
        shutil.rmtree(user_tables.folder(name), ignore_errors=True)
