"""Between a request as the user gave it and one that names the shelf's copies of their files."""

import shutil
from typing import Any

from stereoviz.data import corpora, shelf
from stereoviz.evaluation import tasks
from stereoviz.runs import store
from stereoviz.runs.specs import Columns, Spec

_FIELDS = ("data", "benchmark", "benchmarks")


def _renamed(spec: Spec, field: str, rename: Any) -> dict[str, Any]:
    value = getattr(spec, field, None)
    if not value or field in spec.DERIVED:
        return {}
    return {field: tuple(map(rename, value)) if isinstance(value, tuple) else rename(value)}


def with_copies(spec: Spec) -> Spec:
    """Reads and stores each file that the request names."""
    changes = _renamed(spec, "benchmark", tasks.shelved)
    changes |= _renamed(spec, "benchmarks", tasks.shelved)
    if isinstance(spec, Columns):
        columns = Columns(**spec.model_dump(include=set(Columns.model_fields)))
        changes |= dict.fromkeys(Columns.model_fields)
        changes |= _renamed(spec, "data", lambda given: corpora.shelved(given, columns))
    return spec.model_copy(update=changes)


def as_given(name: str) -> str:
    return shelf.about(name).source if shelf.is_name(name) else name


def names_in(spec: Spec) -> list[str]:
    """The copies that a planned request reads."""
    values = [getattr(spec, field, None) or () for field in _FIELDS]
    names = [name for value in values for name in ([value] if isinstance(value, str) else value)]
    return list(filter(shelf.is_name, names))


def command_of(spec: Spec) -> str:
    """With the user's files and their column options, so that it also works elsewhere."""
    changes: dict[str, Any] = {}
    for field in _FIELDS:
        changes |= _renamed(spec, field, as_given)
    if isinstance(spec, Columns):
        for name in filter(corpora.is_own, names_in(spec)):
            changes |= shelf.about(name).options
    return spec.model_copy(update=changes).command()


def delete_with_copies(run: store.Run) -> None:
    """A user's texts leave the store with the last run that reads them."""
    store.delete(run)
    others, unreadable = store.scan()
    in_use = {name for other in others for name in names_in(other.manifest.spec)}
    for name in [] if unreadable else set(names_in(run.manifest.spec)) - in_use:
        shutil.rmtree(shelf.folder(name), ignore_errors=True)
