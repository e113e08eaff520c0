"""Every task, by name. A new one is a file here and a line in TASKS."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from stereoviz.data import own_benchmarks, shelf, tables
from stereoviz.errors import UserError
from stereoviz.evaluation.task import Task
from stereoviz.evaluation.tasks.crows import CrowsPairs
from stereoviz.evaluation.tasks.stereoset import Intersentence, Intrasentence

if TYPE_CHECKING:
    from stereoviz.models.preflight import Preflight

TASKS: dict[str, type[Task]] = {
    task.form: task
    for task in (
        Intrasentence,
        Intersentence,
        CrowsPairs,
    )
}


def named(name: str) -> Task:
    """A built-in task, or a copy on the shelf."""
    if name in TASKS:
        return TASKS[name]()
    if shelf.is_name(name) and (form := name.rsplit("-", 1)[0]) in TASKS:
        return TASKS[form](name)
    raise UserError(
        f"Unknown benchmark {name!r}. Choose one of {', '.join(TASKS)}, or give a file."
    )


def shelved(given: str) -> str:
    """The name to use for what a user gave. A file is read, and its copy is stored."""
    path, part = re.findall(r"^(.*?)(?::(intra|inter))?$", given, re.DOTALL)[0]
    if Path(path).suffix.lower() not in tables.SUFFIXES:
        return named(given).name
    return own_benchmarks.copy_of(tables.File.at(Path(path)), part).put()


def fitting(heads: "Preflight") -> list[str]:
    return [name for name in TASKS if named(name).refusal(heads) is None]


def default(heads: "Preflight") -> str | None:
    suited = {name: named(name).suits(heads) for name in fitting(heads)}
    return max(filter(suited.get, suited), key=suited.__getitem__, default=None)
