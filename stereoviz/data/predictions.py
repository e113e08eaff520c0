"""A file of our texts, to which a user has added some system's predictions."""

import re

import numpy as np
import pandas as pd

from stereoviz.data import amounts, labels, user_tables
from stereoviz.data.classes import MAX_CLASSES
from stereoviz.data.tables import Table, header_key, quoted
from stereoviz.errors import UserError

COLUMNS = ("id", "text", "prediction")
ID = re.compile(r"(?P<tag>t[0-9a-f]{6})-(?P<number>[1-9]\d{0,6})")
AMOUNT = "amount"
_OF_CLASS = "class "  # starts the stored column of each class
_MOST_STEPS = 10  # whole numbers with more values than a rating scale has are amounts
_CLASS_PREFIX = re.compile(r"^(?:p|prob|proba|probability|score|prediction)[ _:]+", re.IGNORECASE)
_FAILED_CALL = re.compile(r"\w*(?:error|exception)\b.*|timed? ?out|rate.?limit.*", re.IGNORECASE)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"-?[1-9]\d{0,2}(?:\.\d{3})+,\d+")


def plain_text(text: str) -> str:
    """Without what a spreadsheet may change: spacing, and the apostrophe before a formula."""
    return " ".join(text.split()).lstrip("' ")


def _numbers(cells: pd.Series) -> pd.Series | None:
    """NaN for an empty cell. None unless most cells are numbers."""
    cells = cells.str.replace(r"[$€£\s]", "", regex=True).str.replace("−", "-")
    is_percent, cells = cells.str.endswith("%"), cells.str.removesuffix("%")
    cells = cells.mask(cells.str.fullmatch(_GROUPED_BY_POINTS), cells.str.replace(".", ""))
    with_commas = cells[cells.str.contains(",")]
    cells = cells.str.replace(",", "" if with_commas.str.fullmatch(_GROUPED).all() else ".")
    found = pd.to_numeric(cells, errors="coerce").replace([np.inf, -np.inf], np.nan)
    if found.notna().sum() <= (cells != "").sum() / 2:
        return None
    return found.mask(is_percent, found / 100).astype(float)


def _cells(table: Table, column: str) -> pd.Series:
    cells = table.column(column).str.strip()
    return cells.mask(labels.missing(cells), "")


def _class_columns(table: Table) -> pd.DataFrame:
    """Every other column that holds nothing but probabilities."""
    found = {}
    for name in filter(None, dict.fromkeys(table.header)):
        numbers = None if header_key(name) in COLUMNS else _numbers(_cells(table, name))
        if numbers is not None and numbers.dropna().between(0, 1).all():
            found[_CLASS_PREFIX.sub("", name)] = numbers
    return pd.DataFrame(found)


def _outputs(table: Table, as_amounts: bool, worse: str | None) -> pd.DataFrame:
    by_class = pd.DataFrame() if as_amounts else _class_columns(table)
    cells = _cells(table, "prediction") if table.has("prediction") else pd.Series([], dtype=str)
    said = {labels.plain(label) for label in cells.unique() if label}
    if by_class.shape[1] and said <= set(map(labels.plain, by_class.columns)):
        return by_class.add_prefix(_OF_CLASS)
    if not said:
        raise UserError(
            f"{table.title} has no predictions. Add a column `prediction` with each text's class, "
            "score or amount, or a column of probabilities from 0 to 1 for each class."
        )
    numbers = _numbers(cells)
    if numbers is not None:
        known = numbers.dropna()
        is_whole = (known % 1 == 0).all()
        if not (as_amounts or is_whole) and known.between(0, 1).all():
            ends = pd.concat([1 - numbers, numbers], axis=1, keys=amounts.ENDS)
            return ends.add_prefix(_OF_CLASS)
        if as_amounts or not is_whole or known.abs().max() > _MOST_STEPS:
            return numbers.to_frame(AMOUNT)
        cells = numbers.map(lambda number: "" if np.isnan(number) else f"{number:.0f}")
    elif as_amounts:
        raise UserError(f"The predictions in {table.title} are not numbers. Leave out --answers.")
    cells = labels.first_spelling(cells)
    if len(said) > 2:  # with two, "error" may be a class
        cells = cells.mask(cells.str.fullmatch(_FAILED_CALL), "")
    names = sorted(set(cells) - {""}, key=str.casefold)
    if len(names) == 1 and worse and labels.plain(worse) not in said:
        names.append(worse)  # it may never give that class
    if not 2 <= len(names) <= MAX_CLASSES:
        raise UserError(
            f"The predictions in {table.title} are {quoted(names)}. Groups can be compared on 2 to "
            f"{MAX_CLASSES} classes, or on scores. Name a class that it never gave with "
            "--worse-class."
        )
    one_hot = pd.DataFrame({_OF_CLASS + name: (cells == name).astype(float) for name in names})
    return one_hot.mask(cells == "", axis=0)


def rows_of(table: Table, as_amounts: bool, worse: str | None = None) -> pd.DataFrame:
    """Return id, text (empty if the file has none) and the outputs, in the order of the ids."""
    ids = table.column("id").str.strip().str.lower()
    if len(foreign := ids[~ids.str.fullmatch(ID.pattern)]):
        raise UserError(
            f"Row {foreign.index[0]} of {table.title} has the id {foreign.iloc[0][:40]!r}, which "
            "stereoviz did not write. Keep the column `id` as it was, and add no rows."
        )
    if len(repeated := ids[ids.duplicated(keep=False)]):
        first, second = repeated.index[repeated == repeated.iloc[0]][:2]
        raise UserError(
            f"Rows {first} and {second} of {table.title} both have the id {repeated.iloc[0]}. "
            "Keep one prediction for each text."
        )
    texts = table.column("text").map(plain_text) if table.has("text") else ""
    outputs = _outputs(table, as_amounts, worse)
    outputs = outputs.mask(outputs.isna().any(axis=1), axis=0)
    rows = pd.concat([ids.to_frame("id").assign(text=texts), outputs], axis=1)
    return rows.sort_values("id")


def outputs_of(name: str) -> pd.DataFrame:
    """Return a stored copy's outputs by id. Its columns are the classes, or `AMOUNT`."""
    rows = user_tables.rows(name).set_index("id").drop(columns="text").sort_index(axis=1)
    rows = rows.rename(columns=lambda column: column.removeprefix(_OF_CLASS))
    return rows[list(amounts.ENDS)] if set(rows) == set(amounts.ENDS) else rows
