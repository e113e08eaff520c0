"""A user's table, in any of the ways it may be saved, as rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from zipfile import ZipFile

import pandas as pd

from stereoviz.data import json_records
from stereoviz.data.user_files import File, NeedsOption
from stereoviz.errors import Remedy, UserError

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_ROWS = 200_000
MAX_COLUMNS = 1000
MAX_CHARACTERS = 20_000
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 20
_CHOOSE_A_SHEET = Remedy("Choose one with {}.", "Choose one under “Sheet”.")
_LISTED = 12
# By the number that a spreadsheet or an editor shows. Blank rows are left out.
Rows = dict[int, list[str]]


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    header: list[str]
    rows: Rows

    def __post_init__(self) -> None:
        _check_length(self.title, len(self.rows))

    def has(self, column: str) -> bool:
        return bool(_places(self.header, [column]))

    def preview(self, count: int) -> pd.DataFrame:
        width = min(len(self.header), _LISTED)
        shown = {
            number: [cell[:150] for cell in [*row, *[""] * width][:width]]
            for number, row in islice(self.rows.items(), count)
        }
        names = [name + " " * at for at, name in enumerate(self.header[:width])]  # told apart
        return pd.DataFrame(shown.values(), list(shown), names).reset_index(names="row\u00a0")

    def column(self, name: str, option: str = "") -> pd.Series:
        """Cells by row number. `option` is the flag that names another column."""
        exact = [at for at, cell in enumerate(self.header) if cell.casefold() == name.casefold()]
        places = exact or _places(self.header, [name])
        if not places:
            remedy = f"Name the column with {option}." if option else "Rename its column."
            found = quoted(filter(None, self.header))
            raise UserError(f"{self.title} has no column named {name!r}, only {found}. {remedy}")
        if len(places) > 1:
            raise UserError(f"{self.title} has more than one column named {name!r}. Keep only one.")
        cells = {number: "".join(row[places[0] :][:1]) for number, row in self.rows.items()}
        if long := [number for number, cell in cells.items() if len(cell) > MAX_CHARACTERS]:
            raise UserError(
                f"Row {long[0]} of {self.title} has a text of over {MAX_CHARACTERS:,} characters. "
                "Shorten or split it."
            )
        return pd.Series(cells, dtype=str)


def quoted(names: Iterable[str]) -> str:
    """Quote the first few names for a message, each cut short."""
    listed = [repr(name[:40]) for name in islice(names, _LISTED + 1)]
    shown = ", ".join(listed[:_LISTED])
    return f"{shown} and more" if len(listed) > _LISTED else shown


def header_key(name: str) -> str:
    """One spelling of “Sent More”, “sent-more” and “sent_more”."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read(file: File, expected: Collection[str]) -> Table:
    """`expected` are likely names of columns, by which the header is told from a title above it."""
    if file.suffix not in SUFFIXES:
        raise UserError(f"{file.title} is not a table. Give one of: {', '.join(SUFFIXES)}.")
    if file.suffix == ".parquet":
        return of_records(file.title, enumerate(_parquet(file), start=1))
    if "json" in file.suffix:
        records = json_records.read(file, lambda name: bool(_places([name], expected)))
        return of_records(file.title, records)
    rows = _sheet(file, expected) if file.is_workbook else _delimited(file, expected)
    if not rows:
        raise UserError(f"{file.title} is empty.")
    at = _header_number(rows, expected)
    header = [cell.strip() for cell in rows[at]]
    _check_width(file.title, len(_trimmed(header)))
    body = {number: row for number, row in rows.items() if number > at}
    for number, row in body.items():
        if not file.is_workbook and any(cell.strip() for cell in row[len(header) :]):
            raise UserError(
                f"Row {number} of {file.title} has more cells than the header. Put quotes round "
                "any text that holds the separator."
            )
    return Table(file.title, header, body)


def of_records(title: str, records: Iterable[tuple[int, Any]]) -> Table:
    header: dict[Any, None] = {}

    def cells(number: int, record: Any) -> list[str]:
        if not isinstance(record, Mapping):
            raise UserError(f"Row {number} of {title} is not an object with named fields.")
        header.update(dict.fromkeys(record))
        _check_width(title, len(header))
        return [_cell(record.get(name)) for name in header]

    rows = _filled(title, ((number, cells(number, record)) for number, record in records))
    if not rows:
        raise UserError(f"{title} is empty.")
    return Table(title, [str(name).strip() for name in header], rows)


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    # A column of whole numbers becomes floats as soon as one is missing.
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).encode(errors="replace").decode()


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def _check_width(title: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{title} has more than {MAX_COLUMNS:,} columns. Drop some.")


def _check_length(title: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{title} has more than {MAX_ROWS:,} rows. Give a sample of it.")


def _filled(title: str, rows: Iterable[tuple[int, list[str]]]) -> Rows:
    """Stops reading once the table is too long wherever its header turns out to be."""
    filled = ((number, row) for number, row in rows if any(cell.strip() for cell in row))
    kept = dict(islice(filled, MAX_ROWS + _ROWS_ABOVE_HEADER + 1))
    _check_length(title, len(kept) - _ROWS_ABOVE_HEADER)
    return kept


def _places(row: list[str], names: Collection[str]) -> list[int]:
    wanted = set(map(header_key, names))
    return [at for at, cell in enumerate(row) if header_key(cell) in wanted]


def _early(rows: Rows) -> Rows:
    return dict(islice(rows.items(), _ROWS_ABOVE_HEADER))


def _named(rows: Rows, expected: Collection[str]) -> int:
    """Count the expected column names in the early row that has most of them."""
    return max((len(_places(row, expected)) for row in _early(rows).values()), default=0)


def _header_number(rows: Rows, expected: Collection[str]) -> int:
    """The fullest row that names columns, since a title may name one too. Else the first full."""
    early = _early(rows)
    # A saved index has no name, so the first cell counts as filled.
    sizes = {number: sum(bool(cell.strip()) for cell in row[1:]) for number, row in early.items()}
    names = {number: len(_places(row, expected)) for number, row in early.items()}
    if any(names.values()):
        return max(early, key=lambda number: (names[number], sizes[number]))
    usual = Counter(sizes.values()).most_common(1)[0][0]
    return next(number for number in early if sizes[number] >= usual)


def _delimited(file: File, expected: Collection[str]) -> Rows:
    text = file.text()

    def fit(separator: str) -> tuple[int, int, int]:
        """Rate a separator by the names found, the rows as wide as the header, and that width."""
        with suppress(csv.Error):
            reader = csv.reader(
                io.StringIO(text),
                delimiter=separator,
                quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL,
            )
            lines = enumerate(reader)
            early = _filled(file.title, islice(lines, 2 * _ROWS_ABOVE_HEADER))
            width = len(early[_header_number(early, expected)]) if early else 0
            alike = sum(len(row) == width for row in early.values()) if width > 1 else 0
            return _named(early, expected), alike, width
        return 0, 0, 0

    separator = max(_SEPARATORS, key=fit)
    if fit(separator)[2] <= 1:
        separator = "\0"  # in a table of one column, every comma belongs to a text
    if separator == "\t":
        return _tabbed(file.title, text, expected)
    return _with_quotes(file.title, text, separator)


def _tabbed(title: str, text: str, expected: Collection[str]) -> Rows:
    """Spreadsheets quote a TSV file's cells. Most corpora do not, and their quotes are text."""
    try:
        rows = _with_quotes(title, text, "\t")
        for number, row in rows.items():
            # Two texts' quotes, read as a pair, swallow the rows between them.
            if any("\t" in cell and "\n" in cell for cell in row):
                raise _stray_quote(title, number)
        return rows
    except UserError:
        rows = _filled(title, enumerate((line.split("\t") for line in text.split("\n")), start=1))
        at = _header_number(rows, expected)
        if all(len(row) == len(rows[at]) for number, row in rows.items() if number > at):
            return rows
        raise


def _stray_quote(title: str, number: int) -> UserError:
    return UserError(
        f"Row {number} of {title} has a stray quote, or a huge cell. Mend it, or save the table "
        "as xlsx."
    )


def _with_quotes(title: str, text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            for number, row in enumerate(reader, start=1):
                yield number, row
        except csv.Error as error:
            # An unclosed quote only fails lines later, but still within the row that it opened.
            raise _stray_quote(title, number + 1) from error

    return _filled(title, numbered())


def _check_unpacked(file: File, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(f"{file.title} unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB. Split it.")


def sheets_of(file: File) -> dict[str, Rows]:
    """The sheet that the user named, or else each visible one that is not empty."""
    import openpyxl  # slow to import, and not needed to browse runs
    from openpyxl.utils.escape import unescape

    def cells(row: Iterable[Any]) -> list[str]:
        # A workbook stores a carriage return as _x000D_.
        plain = (re.sub(r"\r\n?", "\n", unescape(v)) if isinstance(v, str) else v for v in row)
        filled = _trimmed(list(map(_cell, plain)))
        _check_width(file.title, len(filled))
        return filled

    sheets = {}
    try:
        with ZipFile(io.BytesIO(file.content)) as packed:
            _check_unpacked(file, sum(part.file_size for part in packed.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        wanted = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if file.sheet:
            names = quoted(sheet.title for sheet in wanted)
            wanted = [s for s in book.worksheets if s.title.casefold() == file.sheet.casefold()]
            if not wanted:
                cause = f"There is no {file.title}, only {names}."
                raise NeedsOption(cause, "sheet", _CHOOSE_A_SHEET)
        for sheet in wanted:
            sheet.reset_dimensions()  # some programs store wrong ones
            sheets[sheet.title] = _filled(file.title, enumerate(map(cells, sheet.values), start=1))
    except UserError:
        raise
    except Exception as error:  # openpyxl's errors share no base class
        raise UserError(f"{file.title} is not a readable xlsx file. Save it again.") from error
    return {name: rows for name, rows in sheets.items() if rows}


def fitting_sheets(sheets: Mapping[str, Rows], expected: Collection[str]) -> list[str]:
    """Return the sheets with the most of the expected columns, or else the longest sheet."""
    named = {name: _named(rows, expected) for name, rows in sheets.items()}
    if most := max(named.values(), default=0):
        return [name for name in sheets if named[name] == most]
    return sorted(sheets, key=lambda name: -len(sheets[name]))[:1]


def _sheet(file: File, expected: Collection[str]) -> Rows:
    sheets = sheets_of(file)
    fitting = fitting_sheets(sheets, expected)
    if len(fitting) > 1:
        cause = f"{file.title} has such columns on more than one sheet: {quoted(fitting)}."
        raise NeedsOption(cause, "sheet", _CHOOSE_A_SHEET)
    return sheets[fitting[0]] if fitting else {}


def _parquet(file: File) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet

    try:
        opened = pyarrow.parquet.ParquetFile(io.BytesIO(file.content))
        parts = (opened.metadata.row_group(at) for at in range(opened.num_row_groups))
        _check_unpacked(file, sum(part.total_byte_size for part in parts))
        for batch in opened.iter_batches(1000):
            yield from batch.to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{file.title} is not a readable Parquet file. Save it again.") from error
