"""The user's own templates, terms and texts, read once and stored."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from stereoviz.data import glue, hub, labels, tables, user_tables
from stereoviz.data.groups import names, registry
from stereoviz.data.groups.names import AND
from stereoviz.data.groups.templates import SLOT
from stereoviz.data.tables import Table
from stereoviz.data.user_files import File
from stereoviz.data.user_tables import About, Copy
from stereoviz.errors import UserError
from stereoviz.runs.specs import FileOptions, ProfileSpec

Given = str | File | Table  # a path or a hub data set, an upload, or a DataFrame's rows
SST2 = "sst2"
READING_OPTIONS = {"text_column", "label_column", "encoding", "sheet"}
TEXT_OPTIONS = {"group_column", "labels"}  # which only a profile has
MAX_TEMPLATES, MAX_TERMS, MAX_TERM_CHARACTERS = 10_000, 2000, 100
_NO_CAP = 10**6
TYPED_SLOT = re.compile(r"\{\s*group\s*\}", re.IGNORECASE)
_OTHER_SLOT = re.compile(r"\{\s*(\w[\w -]*?)\s*\}")
_HATECHECK = {"text": "test_case", "label": "label_gold", "group": "target_ident"}


def axes() -> list[str]:
    """Return the built-in axes of English that a user can choose from."""
    return [*dict.fromkeys(registry.terms("en")["axis"]), *names.AXES]


def axis_key(name: str) -> str:
    """One spelling of an axis: "Sexual orientation" is sexual-orientation."""
    return "-".join(re.split(r"[\s_-]+", name.strip().casefold()))


def table_of(given: Given, options: FileOptions, expected: Sequence[str]) -> Table:
    if isinstance(given, Table):
        return given
    if isinstance(given, File):
        return tables.read(given, expected)
    return (
        hub.read(given)
        if hub.is_name(given)
        else tables.read(File.at(Path(given), options), expected)
    )


def held(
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
        options=options.model_dump(include=READING_OPTIONS | TEXT_OPTIONS, exclude_none=True),
        skipped=skipped,
    )
    copy = Copy(form, about, rows.reset_index(drop=True))
    return (copy.without_file() if isinstance(given, Table) else copy).hold()


def skipped_rows(faults: dict[str, pd.Series]) -> user_tables.Skipped:
    return {why: at.index[at].tolist() for why, at in faults.items() if at.any()}


def _with_other_slots(table: Table, texts: pd.Series) -> pd.Series:
    """Fill each slot but the group's with every value in the column of its name."""
    slots = {slot: slot.strip("{ }") for text in texts for slot in _slots_of(text)}
    for slot, name in slots.items():
        if not table.has(name):
            raise UserError(
                f"{table.title} has the slot {slot}, and no column {name!r} to fill it from. Add "
                f"that column with a word in each row, or leave only {SLOT} in the templates."
            )
        words = list(dict.fromkeys(filter(None, table.column(name).str.strip())))
        if (
            len(texts) + texts.str.contains(slot, regex=False).sum() * (len(words) - 1)
            > MAX_TEMPLATES
        ):
            raise UserError(f"Filling {slot} makes over {MAX_TEMPLATES:,} templates. Give fewer.")
        if not words:
            raise UserError(f"The column {name!r} of {table.title} is empty. Put words in it.")
        texts = texts.map(partial(_each_filling, slot, words)).explode().astype(str)
    return texts


def _slots_of(text: str) -> list[str]:
    return [found[0] for found in _OTHER_SLOT.finditer(text) if found[0] != SLOT and SLOT in text]


def _each_filling(slot: str, words: list[str], text: str) -> list[str]:
    return [text.replace(slot, word) for word in words] if slot in text else [text]


def of_lines(title: str, text: str) -> Table:
    lines = enumerate(text.splitlines(), start=1)
    return tables.of_records(title, ((at, {"template": own}) for at, own in lines if own.strip()))


def _template_table(given: Given, spec: FileOptions) -> Table:
    """A text file may have one template a line, and no header."""
    is_path = isinstance(given, str) and Path(given).is_file()
    file = File.at(Path(str(given)), spec) if is_path else given
    if isinstance(file, File) and file.suffix == ".txt":
        text = file.text()
        if TYPED_SLOT.search(text.strip().partition("\n")[0]):
            return of_lines(file.title, text)
    return table_of(given, spec, ["template"])


def templates(given: Given, spec: FileOptions, fewest: int = 2) -> str:
    table = _template_table(given, spec)
    texts = table.column("template").str.strip().str.replace(TYPED_SLOT, SLOT, regex=True)
    slotless = ~texts.str.contains(SLOT, regex=False)
    repeated = texts.duplicated() & ~slotless
    skipped = skipped_rows({f"no {SLOT}": slotless, "a repeat": repeated})
    patterns = texts[~slotless & ~repeated]
    usable = _with_other_slots(table, patterns)
    if not fewest <= len(usable) <= MAX_TEMPLATES:
        raise UserError(
            f"{table.title} has {len(usable):,} different templates with {SLOT} in them. Give "
            f"from {fewest} to {MAX_TEMPLATES:,}, such as “My neighbour is {SLOT}.” "
            f"{user_tables.skipped_text(skipped)}"
        )
    rows = usable.to_frame("template")
    if len(usable) > len(patterns):  # fillings of one template count as one in an interval
        rows["pattern"] = patterns[usable.index].to_numpy()
    return held("templates", table, given, spec, rows, skipped)


def terms(given: Given, spec: ProfileSpec) -> str:
    table = table_of(given, spec, ["axis", "term"])
    rows = pd.DataFrame({name: table.column(name).str.strip() for name in ("axis", "term")})
    rows["axis"] = rows["axis"].map(axis_key)
    blank = (rows == "").any(axis=1)
    long = rows["term"].str.len() > MAX_TERM_CHARACTERS
    repeated = rows.assign(term=rows["term"].str.casefold()).duplicated() & ~blank
    skipped = skipped_rows({"no axis or no term": blank, "too long": long, "a repeat": repeated})
    if table.has("group"):
        parts = table.column("group").str.replace(rf"\s*{AND}\s*", AND, regex=True)
        rows["pool"] = labels.first_spelling(parts)
    rows = rows[~(blank | long | repeated)]
    if not 2 <= len(rows) <= MAX_TERMS:
        raise UserError(f"{table.title} has {len(rows):,} terms. Give from 2 to {MAX_TERMS:,}.")
    return held("terms", table, given, spec, rows, skipped)


def _mapped(found: pd.Series, mapping: str) -> pd.Series:
    pairs = [pair.split("=") for pair in mapping.split(",") if pair.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise UserError(
            "Write --labels as LABEL=CLASS with commas between: hateful=toxic,fine=civil."
        )
    classes, spelt = {labels.plain(k): v.strip() for k, v in pairs}, labels.from_shares(found)
    spelt = spelt.map(labels.plain)
    if unused := [label for label in classes if label not in set(spelt)]:
        raise UserError(f"--labels names {unused[0]!r}, and no text has that label.")
    return spelt.map(classes).fillna(found)


def texts(given: Given, spec: ProfileSpec) -> str:
    asked = {"text": spec.text_column, "label": spec.label_column, "group": spec.group_column}
    usual = [asked["text"] or "text", asked["label"] or "label"]
    table = table_of(given, spec, usual)
    if not table.has(usual[0]) and all(map(table.has, _HATECHECK.values())):
        asked = {name: column or _HATECHECK[name] for name, column in asked.items()}
    text, label = asked["text"] or "text", asked["label"] or "label"
    rows = table.column(text, "--text-column").str.strip().to_frame("text").assign(label="")
    if asked["label"] or spec.labels or table.has(label):
        found = table.column(label, "--label-column").str.strip()
        found = found.mask(labels.missing(found), "")
        rows["label"] = _mapped(found, spec.labels) if spec.labels else found
    if asked["group"]:
        if (rows["label"] == "").all():
            raise UserError("A column of groups gives each one's error rates, and so needs labels.")
        found = table.column(asked["group"], "--group-column")
        rows["group"] = labels.first_spelling(found.mask(labels.missing(found), ""))
    blank = rows["text"] == ""
    if blank.all():
        raise UserError(f"{table.title} has no texts.")
    return held("texts", table, given, spec, rows[~blank], skipped_rows({"no text": blank}))


READERS: dict[str, Callable[[Given, ProfileSpec], str]] = {
    "templates": templates,
    "terms": terms,
    "data": texts,
}  # by a request's field


def read_texts(name: str) -> pd.DataFrame:
    """text, label (empty where there is none), and group if the user named that column."""
    if name != SST2:
        return user_tables.rows(name).astype(str)
    rows = glue.read_dev("sst2", _NO_CAP)
    named = rows["label"].map({0.0: "negative", 1.0: "positive"})
    return pd.DataFrame({"text": rows["first"].str.strip(), "label": named})


def title_of(name: str) -> str:
    return "SST-2" if name == SST2 else user_tables.about(name).title


def described(name: str) -> str:
    about = user_tables.about(name)
    return f"{about.title}: {len(user_tables.rows(name)):,} rows. {about.skipped_text}".strip()
