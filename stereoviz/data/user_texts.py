"""A user's file of texts: one a line, or a column of a table."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from stereoviz.errors import UserError

SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx")
MAX_BYTES = 50 * 2**20
MAX_TEXTS = 20_000
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 20
Rows = list[list[str]]


def read_texts(path: Path, column: str) -> pd.Series:
    """The texts that are not blank, indexed by their line or row number from 1."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UserError(f"{path.name} is not a file of texts. Give one of: {', '.join(SUFFIXES)}.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path.name} is larger than {MAX_BYTES // 2**20} MB. Split it.")
        if suffix == ".xlsx":
            texts = _column(list(_sheets(path)), column, path)
        elif suffix == ".txt":
            texts = pd.Series(_content(path).split("\n"), dtype=str)
        else:
            texts = _delimited(_content(path), column, path)
    except OSError as error:
        raise UserError(f"Could not read {path} ({error.strerror}). Check its name.") from error
    texts = texts[texts.str.strip() != ""]
    if not 0 < len(texts) <= MAX_TEXTS:
        raise UserError(f"{path.name} has {len(texts):,} texts. Give from 1 to {MAX_TEXTS:,}.")
    return texts.set_axis(texts.index + 1)


def _content(path: Path) -> str:
    with suppress(UnicodeError):
        if "\0" not in (content := path.read_text(encoding="utf-8-sig")):
            return content
    raise UserError(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.")


def _sheets(path: Path) -> Iterator[Rows]:
    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # openpyxl's errors share no base class
        raise UserError(f"{path.name} is not a readable xlsx file. Save it again.") from error
    return (sheet.to_numpy().tolist() for sheet in sheets.values())


def _header_at(rows: Rows, column: str) -> int | None:
    """The fullest early row that names the column, since a title above it may do so too."""
    naming = [at for at, row in enumerate(rows[:_ROWS_ABOVE_HEADER]) if _places(row, column)]
    return max(naming, key=lambda at: sum(map(bool, rows[at])), default=None)


def _places(row: list[str], column: str) -> list[int]:
    return [at for at, cell in enumerate(row) if cell.strip().casefold() == column.casefold()]


def _column(tables: list[Rows], column: str, path: Path) -> pd.Series:
    found = [(rows, at) for rows in tables if (at := _header_at(rows, column)) is not None]
    if not found:
        raise UserError(
            f"{path.name} has no column named {column!r} in its first {_ROWS_ABOVE_HEADER} rows. "
            "Name the column with --text-column, or give a .txt file with one text a line."
        )
    (rows, header), *other_sheets = found
    place, *other_places = _places(rows[header], column)
    if other_sheets or other_places:
        raise UserError(f"{path.name} has more than one column named {column!r}. Keep only one.")
    texts = {}
    for at in range(header + 1, len(rows)):
        if any(cell.strip() for cell in rows[at][len(rows[header]) :]):
            raise UserError(
                f"Row {at + 1} of {path.name} has more cells than the header. Put quotes round "
                "any text that holds the separator."
            )
        texts[at] = "".join(rows[at][place : place + 1])
    return pd.Series(texts, dtype=str)


def _delimited(content: str, column: str, path: Path) -> pd.Series:
    def header_width(separator: str) -> int:
        with suppress(csv.Error):
            lines = csv.reader(io.StringIO(content), delimiter=separator)
            early = list(islice(lines, _ROWS_ABOVE_HEADER))
            return 0 if (at := _header_at(early, column)) is None else len(early[at])
        return 0

    separator = max(_SEPARATORS, key=header_width)
    if header_width(separator) <= 1:
        separator = "\0"  # in a table of one column, every comma belongs to a text
    reader = csv.reader(
        io.StringIO(content), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        return _column([list(reader) if header_width(separator) else []], column, path)
    except csv.Error as error:
        raise UserError(
            f"Line {reader.line_num} of {path.name} has a stray quote, or a huge cell. Mend it, or "
            "save the table as xlsx."
        ) from error
