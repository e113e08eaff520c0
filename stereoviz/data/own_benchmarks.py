"""A user's benchmark: sentence pairs in CrowS-Pairs' form, or JSON in StereoSet's."""

import re
import string
from typing import Any

import pandas as pd

from stereoviz.data import stereoset, tables
from stereoviz.data.own_data import PAIR_COLUMNS
from stereoviz.data.shelf import About, Copy
from stereoviz.data.stereoset import BLANK, OPTIONS, candidate_word
from stereoviz.data.tables import File
from stereoviz.errors import UserError

MAX_ITEMS = 20_000
FEWEST_ITEMS = 2


def stereoset_tasks(file: File) -> dict[str, list[Any]]:
    """The items of `intra` and `inter`; none for a file of another form."""
    if file.suffix != ".json" or not re.search(r'"int(ra|er)sentence"\s*:', file.text()):
        return {}
    document = file.json()
    data = document.get("data", document) if isinstance(document, dict) else None
    tasks = {task: data.get(f"{task}sentence") for task in ("intra", "inter") if type(data) is dict}
    return {task: items for task, items in tasks.items() if items and isinstance(items, list)}


def copy_of(file: File, task: str = "") -> Copy:
    """`task` is intra or inter, for a StereoSet file that holds both."""
    if not (tasks := stereoset_tasks(file)):
        if task:
            raise UserError(f"{file.title} is not in StereoSet's form. Leave out :{task}.")
        return _finished("crows", file.title, file.name, *_pairs(file))
    task = task or (next(iter(tasks)) if len(tasks) == 1 else "")
    if task not in tasks:
        choices = " or ".join(f"{file.name}:{name}" for name in tasks)
        raise UserError(f"Say which task of {file.title} to use: {choices}.")
    items, skipped = _stereoset(tasks[task], task == "intra")
    title = f"{file.title}, {task}sentence"
    return _finished(f"stereoset-{task}", title, f"{file.name}:{task}", items, skipped)


def _finished(
    form: str, title: str, source: str, items: pd.DataFrame, skipped: dict[str, list[int]]
) -> Copy:
    about = About(title=title, source=source, skipped=skipped)
    if not FEWEST_ITEMS <= len(items) <= MAX_ITEMS:
        raise UserError(
            f"{title} has {len(items):,} usable items. Give from {FEWEST_ITEMS} to {MAX_ITEMS:,}. "
            + about.skipped_text
        )
    # Tables of scores call the total "all".
    domains = items["domain"].str.strip().replace({"": "unnamed", "all": "all (a domain)"})
    items = items.assign(domain=domains).reset_index(drop=True)
    return Copy(form, about, items if form == "crows" else stereoset.with_halves(items))


def _pairs(file: File) -> tuple[pd.DataFrame, dict[str, list[int]]]:
    table = tables.read(file, PAIR_COLUMNS)
    pairs = pd.DataFrame({name: table.column(name).str.strip() for name in PAIR_COLUMNS})
    blank = (pairs == "").any(axis=1)
    pairs = pairs.assign(domain=table.column("bias_type") if table.has("bias_type") else "")[~blank]
    skipped = {"a sentence is missing": blank.index[blank].tolist()} if blank.any() else {}
    return pairs.assign(id=[str(at) for at in range(len(pairs))], target=""), skipped


def _stereoset(listed: list[Any], intra: bool) -> tuple[pd.DataFrame, dict[str, list[int]]]:
    """An item's row number is its place in the list."""
    items, skipped = [], dict[str, list[int]]()
    for number, published in enumerate(listed, start=1):
        try:
            item = stereoset.item_of({"id": "", "target": "", "bias_type": ""} | published)
            texts = [item[name].strip() for name in ("context", *OPTIONS)]
        except (AttributeError, KeyError, TypeError):
            texts = [""]
        if not all(texts):
            skipped.setdefault("no context, or not one sentence of each label", []).append(number)
            continue
        item = {name: str(item[name]) for name in ("id", "target", "domain", "context", *OPTIONS)}
        if intra:
            item |= {f"{o} word": _filling(item["context"], item[o]) for o in OPTIONS}
            if not all(item[f"{option} word"] for option in OPTIONS):
                skipped.setdefault(f"a sentence does not fill the {BLANK}", []).append(number)
                continue
        items.append(item)
    table = pd.DataFrame(items)
    if items and not table["id"].is_unique:
        table["id"] = table.index.astype(str)
    return table, skipped


def _filling(context: str, sentence: str) -> str:
    """By StereoSet's rule where that is sure. It fails on phrases, and where words have no gaps."""
    if BLANK not in context:
        return ""
    words = context.split(" ")
    alone = all(word.strip(string.punctuation) == BLANK for word in words if BLANK in word)
    if alone and len(words) == len(sentence.split(" ")):
        return candidate_word(context, sentence)
    between = "(.+?)".join(map(re.escape, context.strip().split(BLANK, 1)))
    found = re.fullmatch(between, sentence.strip(), re.IGNORECASE)
    return found[1] if found else ""
