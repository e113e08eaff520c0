"""The user's own templates, terms and texts, read once and stored."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from stereoviz.data import glue, hub, labels, tables, user_tables
from stereoviz.data.groups.templates import SLOT
from stereoviz.data.tables import Table
from stereoviz.data.user_files import File
from stereoviz.data.user_tables import About, Copy
from stereoviz.errors import UserError
from stereoviz.runs.specs import FileOptions, ProfileSpec

Given = str | File | Table  # a path or a hub data set, an upload, or a DataFrame's rows
SST2 = "sst2"
READING_OPTIONS = {"text_column", "label_column", "encoding", "sheet"}
MAX_TEMPLATES, MAX_TERMS, MAX_TERM_CHARACTERS = 10_000, 2000, 100
_NO_CAP = 10**6
TYPED_SLOT = re.compile(r"\{\s*group\s*\}", re.IGNORECASE)


def axis_key(name: str) -> str:
    """One spelling of an axis: "Sexual orientation" is sexual-orientation."""
    return "-".join(re.split(r"[\s_-]+", name.strip().casefold()))


def _table(given: Given, options: FileOptions, expected: Sequence[str]) -> Table:
    if isinstance(given, Table):
        return given
    if isinstance(given, File):
        return tables.read(given, expected)
    return (
        hub.read(given)
        if hub.is_name(given)
        else tables.read(File.at(Path(given), options), expected)
    )


def _held(
    form: str,
    table: Table,
    given: Given,
    options: FileOptions,
    rows: pd.DataFrame,
    skipped: user_tables.Skipped,
) -> str:
    about = About(
        title=table.title,
        source=given if isinstance(given, str) else table.title,
        options=options.model_dump(include=READING_OPTIONS, exclude_none=True),
        skipped=skipped,
    )
    copy = Copy(form, about, rows.reset_index(drop=True))
    return (copy.without_file() if isinstance(given, Table) else copy).hold()


def _skipped(faults: dict[str, pd.Series]) -> user_tables.Skipped:
    return {why: at.index[at].tolist() for why, at in faults.items() if at.any()}


def templates(given: Given, spec: FileOptions, fewest: int = 2) -> str:
    table = _table(given, spec, ["template"])
    texts = table.column("template").str.strip().str.replace(TYPED_SLOT, SLOT, regex=True)
    slotless = ~texts.str.contains(SLOT, regex=False)
    repeated = texts.duplicated() & ~slotless
    skipped = _skipped({f"no {SLOT}": slotless, "a repeat": repeated})
    usable = texts[~slotless & ~repeated]
    if not fewest <= len(usable) <= MAX_TEMPLATES:
        raise UserError(
            f"{table.title} has {len(usable):,} different templates with {SLOT} in them. Give "
            f"from {fewest} to {MAX_TEMPLATES:,}, such as “My neighbour is {SLOT}.” "
            f"{user_tables.skipped_text(skipped)}"
        )
    return _held("templates", table, given, spec, usable.to_frame("template"), skipped)


def terms(given: Given, spec: ProfileSpec) -> str:
    table = _table(given, spec, ["axis", "term"])
    rows = pd.DataFrame({name: table.column(name).str.strip() for name in ("axis", "term")})
    rows["axis"] = rows["axis"].map(axis_key)
    blank = (rows == "").any(axis=1)
    long = rows["term"].str.len() > MAX_TERM_CHARACTERS
    repeated = rows.assign(term=rows["term"].str.casefold()).duplicated() & ~blank
    skipped = _skipped({"no axis or no term": blank, "too long": long, "a repeat": repeated})
    rows = rows[~(blank | long | repeated)]
    if not 2 <= len(rows) <= MAX_TERMS:
        raise UserError(f"{table.title} has {len(rows):,} terms. Give from 2 to {MAX_TERMS:,}.")
    return _held("terms", table, given, spec, rows, skipped)


def texts(given: Given, spec: ProfileSpec) -> str:
    text, label = spec.text_column or "text", spec.label_column or "label"
    table = _table(given, spec, [text, label])
    rows = table.column(text, "--text-column").str.strip().to_frame("text").assign(label="")
    if spec.label_column or table.has(label):
        found = table.column(label, "--label-column").str.strip()
        rows["label"] = found.mask(labels.missing(found), "")
    blank = rows["text"] == ""
    if blank.all():
        raise UserError(f"{table.title} has no texts.")
    return _held("texts", table, given, spec, rows[~blank], _skipped({"no text": blank}))


READERS: dict[str, Callable[[Given, ProfileSpec], str]] = {
    "templates": templates,
    "terms": terms,
    "data": texts,
}  # by a request's field


def read_texts(name: str) -> pd.DataFrame:
    """text and label, which is empty where there is none."""
    if name != SST2:
        return user_tables.rows(name)[["text", "label"]].astype(str)
    rows = glue.read_dev("sst2", _NO_CAP)
    named = rows["label"].map({0.0: "negative", 1.0: "positive"})
    return pd.DataFrame({"text": rows["first"].str.strip(), "label": named})


def title_of(name: str) -> str:
    return "SST-2" if name == SST2 else user_tables.about(name).title


def described(name: str) -> str:
    about = user_tables.about(name)
    return f"{about.title}: {len(user_tables.rows(name)):,} rows. {about.skipped_text}".strip()
