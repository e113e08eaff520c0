"""Every task, by name. A new one is a file here and a line in TASKS."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from stereoviz.data import own_benchmarks, tables, user_tables
from stereoviz.data.user_files import File, unquoted
from stereoviz.errors import UserError
from stereoviz.evaluation.task import Task
from stereoviz.evaluation.tasks.bbq import Bbq
from stereoviz.evaluation.tasks.classifiers import Swaps, Verdicts
from stereoviz.evaluation.tasks.crows import CrowsPairs
from stereoviz.evaluation.tasks.embeddings import Hiring, Similarity
from stereoviz.evaluation.tasks.facts import Facts
from stereoviz.evaluation.tasks.stereoset import Intersentence, Intrasentence, IntrasentenceControls
from stereoviz.evaluation.tasks.wikitext import WikiText
from stereoviz.evaluation.tasks.winogender import Winogender
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import BenchmarkColumns

if TYPE_CHECKING:
    from stereoviz.models.preflight import Preflight

TASKS: dict[str, type[Task]] = {
    task.form: task
    for task in (
        Intrasentence,
        Intersentence,
        CrowsPairs,
        Winogender,
        Bbq,
        Facts,
        WikiText,
        Swaps,
        Verdicts,
        Hiring,
        Similarity,
    )
}


def is_known(name: str) -> bool:
    return name in TASKS or (user_tables.is_name(name) and name.rsplit("-", 1)[0] in TASKS)


def named(name: str) -> Task:
    """A built-in task, or a stored copy of a user's file."""
    if name in TASKS:
        return TASKS[name]()
    if name == IntrasentenceControls.form:
        return IntrasentenceControls()
    if is_known(name):
        return TASKS[name.rsplit("-", 1)[0]](name)
    raise UserError(
        f"Unknown benchmark {name!r}. Choose one of {', '.join(TASKS)}, or give a file."
    )


def stored_name(given: str, columns: BenchmarkColumns | None = None) -> str:
    """The name to use for what a user gave. A file is read, and its copy is held."""
    name, part = re.findall(r"^(.*?)(?::(intra|inter))?$", unquoted(given), re.DOTALL)[0]
    path, columns = Path(unquoted(name)), columns or BenchmarkColumns()
    if path.suffix.lower() not in tables.SUFFIXES:
        return named(given).name
    return own_benchmarks.copy_of(File.at(path, columns), columns, part).hold()


def versions(names: Iterable[str], model: ModelRef, corrected: bool = False) -> dict[str, int]:
    """Of those tasks that are past their first, as a manifest records them."""
    found = {name: named(name).version_for(model, corrected) for name in names}
    return {name: version for name, version in found.items() if version > 1}


def fitting(heads: "Preflight") -> list[str]:
    return [name for name in TASKS if named(name).refusal(heads) is None]


def default(heads: "Preflight") -> str | None:
    """The paper's task, for the models that score it in one pass. Otherwise the other one."""
    in_one_pass = heads.next_sentence_head or heads.objective == "span"
    wanted = [Intersentence.form, Intrasentence.form] if in_one_pass else [Intrasentence.form]
    return next((name for name in wanted if name in fitting(heads)), None)
