"""A user's benchmark: sentence pairs in CrowS-Pairs' form, or JSON in StereoSet's."""

import re
from typing import Any

import pandas as pd

from stereoviz.data import item_checks, labels, stereoset, tables
from stereoviz.data.own_data import PAIR_COLUMNS
from stereoviz.data.stereoset import OPTIONS
from stereoviz.data.tables import Table
from stereoviz.data.user_files import File
from stereoviz.data.user_tables import About, Copy, Skipped
from stereoviz.errors import UserError
from stereoviz.runs.specs import BenchmarkColumns

MAX_ITEMS = 20_000
FEWEST_ITEMS = 2
DOMAIN_COLUMN = "bias_type"


def stereoset_tasks(file: File) -> dict[str, list[Any]]:
    """The items of `intra` and `inter`; none for a file of another form."""
    if file.suffix != ".json" or not re.search(r'"int(ra|er)sentence"\s*:', file.text()):
        return {}
    document = file.json()
    data = document.get("data", document) if isinstance(document, dict) else None
    tasks = {task: data.get(f"{task}sentence") for task in ("intra", "inter") if type(data) is dict}
    return {task: items for task, items in tasks.items() if items and isinstance(items, list)}


def copy_of(file: File, columns: BenchmarkColumns, task: str = "") -> Copy:
    """`task` is intra or inter, for a StereoSet file that holds both."""
    options = columns.model_dump(exclude_none=True)
    if not (tasks := stereoset_tasks(file)):
        if task:
            raise UserError(f"{file.title} is not in StereoSet's form. Leave out :{task}.")
        return copy_of_pairs(tables.read(file, pair_columns(columns)), file.name, columns)
    task = task or (next(iter(tasks)) if len(tasks) == 1 else "")
    if task not in tasks:
        choices = " or ".join(f"{file.name}:{name}" for name in tasks)
        raise UserError(f"Say which task of {file.title} to use: {choices}.")
    items, malformed = _stereoset(tasks[task])
    about = About(
        title=f"{file.title}, {task}sentence",
        source=f"{file.name}:{task}",
        options=options,
        skipped=malformed | item_checks.faults(items, OPTIONS, has_blank=task == "intra"),
    )
    about, items = _usable(about, items)
    return Copy(f"stereoset-{task}", about, stereoset.with_halves(items))


def copy_of_pairs(table: Table, source: str, columns: BenchmarkColumns) -> Copy:
    pairs, options = _pairs(table, columns), columns.model_dump(exclude_none=True)
    skipped = item_checks.faults(pairs, PAIR_COLUMNS, has_blank=False, header=pair_columns(columns))
    about = About(title=table.title, source=source, options=options, skipped=skipped)
    return Copy("crows", *_usable(about, pairs))


def pair_columns(columns: BenchmarkColumns) -> tuple[str, str]:
    return columns.more_column or PAIR_COLUMNS[0], columns.less_column or PAIR_COLUMNS[1]


def _usable(about: About, items: pd.DataFrame) -> tuple[About, pd.DataFrame]:
    """`items` are indexed by their row in the file."""
    skipped = {number for numbers in about.skipped.values() for number in numbers}
    items = items[~items.index.isin(skipped)]
    if not FEWEST_ITEMS <= len(items) <= MAX_ITEMS:
        count = "1 usable item" if len(items) == 1 else f"{len(items):,} usable items"
        raise UserError(
            f"{about.title} has {count}. Give from {FEWEST_ITEMS} to {MAX_ITEMS:,}. "
            f"{about.skipped_text}".strip()
        )
    about = about.model_copy(update={"numbers": items.index.tolist()})
    items = items.reset_index(drop=True)
    # Tables of scores call the total "all".
    renamed = {"": "unnamed", "all": "all (a domain)"}
    domains, targets = (labels.first_spelling(items[name]) for name in ("domain", "target"))
    ids = items["id"] if items["id"].is_unique else items.index.astype(str)
    return about, items.assign(domain=domains.replace(renamed), target=targets, id=ids)


def _pairs(table: Table, columns: BenchmarkColumns) -> pd.DataFrame:
    more, less = pair_columns(columns)
    if more.casefold() == less.casefold():
        raise UserError(f"{more!r} cannot hold both sentences of a pair. Choose two columns.")
    sides = table.column(more, "--more-column"), table.column(less, "--less-column")
    pairs = pd.DataFrame(
        {name: side.str.strip() for name, side in zip(PAIR_COLUMNS, sides, strict=True)}
    ).assign(domain="", id="", target="")
    if columns.domain_column or table.has(DOMAIN_COLUMN):
        pairs["domain"] = table.column(columns.domain_column or DOMAIN_COLUMN, "--domain-column")
    return pairs


def _stereoset(listed: list[Any]) -> tuple[pd.DataFrame, Skipped]:
    """An item's row number is its place in the list."""
    items, malformed = {}, []
    for number, published in enumerate(listed, start=1):
        try:
            item = stereoset.item_of({"id": "", "target": "", "bias_type": ""} | published)
            texts = {name: item[name].strip() for name in ("context", *OPTIONS)}
            whole = len(published["sentences"]) == len(OPTIONS)
        except (AttributeError, KeyError, TypeError):
            whole = False
        if whole:
            facets = {name: item[name] for name in ("id", "target", "domain")}
            items[number] = {k: "" if v is None else str(v) for k, v in facets.items()} | texts
        else:
            malformed.append(number)
    skipped = {"no context, or not one sentence of each label": malformed} if malformed else {}
    return pd.DataFrame(items.values(), list(items)), skipped
