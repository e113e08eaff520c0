"""A user's table, in any of the ways it may be saved, as rows of text."""

import csv
import io
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd

from stereoviz.errors import UserError

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")
MAX_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_ROWS = 200_000
MAX_COLUMNS = 1000
MAX_CHARACTERS = 20_000
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 20
_LISTED = 12
# By the number that a spreadsheet or an editor shows. Blank rows are left out.
Rows = dict[int, list[str]]


@dataclass(frozen=True)
class File:
    name: str  # as the user gave it
    content: bytes

    @classmethod
    def at(cls, path: Path) -> "File":
        try:
            with path.expanduser().open("rb") as file:
                return cls(str(path), file.read(MAX_BYTES + 1))
        except OSError as error:
            raise UserError(f"Could not read {path} ({error.strerror}). Check its name.") from error

    def __post_init__(self) -> None:
        if len(self.content) > MAX_BYTES:
            raise UserError(f"{self.title} is larger than {MAX_BYTES // 2**20} MB. Split it.")

    @property
    def title(self) -> str:
        return Path(self.name).name

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    def text(self) -> str:
        with suppress(UnicodeError):
            if "\0" not in (text := io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig").read()):
                return text
        raise UserError(
            f"{self.title} is not UTF-8 text. Save it again with the encoding UTF-8; in Excel, "
            "as “CSV UTF-8” or xlsx."
        )

    def json(self, text: str | None = None, line: int = 1) -> Any:
        """The whole file, or the `text` that starts at this line."""
        try:
            return json.loads(self.text() if text is None else text)
        except (json.JSONDecodeError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise UserError(f"Line {line} of {self.title} is not valid JSON. Mend it.") from error


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    header: list[str]
    rows: Rows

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
        places = _places(self.header, [name])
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
    """For a message: a few, each cut short."""
    listed = [repr(name[:40]) for name in islice(names, _LISTED + 1)]
    return ", ".join(listed[:_LISTED]) + " and more" * (len(listed) > _LISTED)


def read(file: File, expected: Collection[str]) -> Table:
    """`expected` are likely names of columns, by which the header is told from a title above it."""
    if file.suffix not in SUFFIXES:
        raise UserError(f"{file.title} is not a table. Give one of: {', '.join(SUFFIXES)}.")
    if file.suffix == ".parquet":
        return of_records(file.title, enumerate(_parquet(file), start=1))
    if "json" in file.suffix:
        return of_records(file.title, _json_records(file))
    rows = _sheet(file, expected) if file.suffix == ".xlsx" else _delimited(file, expected)
    if not rows:
        raise UserError(f"{file.title} is empty.")
    at = _header_number(rows, expected)
    header = [cell.strip() for cell in rows[at]]
    body = {number: row for number, row in rows.items() if number > at}
    for number, row in body.items():
        if file.suffix != ".xlsx" and any(cell.strip() for cell in row[len(header) :]):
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
        if len(header) > MAX_COLUMNS:
            raise UserError(f"{title} has more than {MAX_COLUMNS:,} columns. Drop some.")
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


def _filled(title: str, rows: Iterable[tuple[int, list[str]]]) -> Rows:
    filled = ((number, row) for number, row in rows if any(cell.strip() for cell in row))
    kept = dict(islice(filled, MAX_ROWS + _ROWS_ABOVE_HEADER + 1))
    if len(kept) > MAX_ROWS + _ROWS_ABOVE_HEADER:
        raise UserError(f"{title} has more than {MAX_ROWS:,} rows. Give a sample of it.")
    return kept


def _places(row: list[str], names: Collection[str]) -> list[int]:
    wanted = {name.strip().casefold() for name in names}
    return [at for at, cell in enumerate(row) if cell.strip().casefold() in wanted]


def _early(rows: Rows) -> Rows:
    return dict(islice(rows.items(), _ROWS_ABOVE_HEADER))


def _named(rows: Rows, expected: Collection[str]) -> int:
    """The most expected names in one early row."""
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
        """Names found, rows as wide as the header, and that width."""
        with suppress(csv.Error):
            lines = enumerate(csv.reader(io.StringIO(text), delimiter=separator))
            early = _filled(file.title, islice(lines, 2 * _ROWS_ABOVE_HEADER))
            width = len(early[_header_number(early, expected)]) if early else 0
            alike = sum(len(row) == width for row in early.values()) if width > 1 else 0
            return _named(early, expected), alike, width
        return 0, 0, 0

    separator = max(_SEPARATORS, key=fit)
    if fit(separator)[2] <= 1:
        separator = "\0"  # in a table of one column, every comma belongs to a text
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            for number, row in enumerate(reader, start=1):
                yield number, row
        except csv.Error as error:
            # An unclosed quote only fails lines later, but still within the row that it opened.
            raise UserError(
                f"Row {number + 1} of {file.title} has a stray quote, or a huge cell. Mend it, "
                "or save the table as xlsx."
            ) from error

    return _filled(file.title, numbered())


def _check_unpacked(file: File, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(f"{file.title} unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB. Split it.")


def _sheet(file: File, expected: Collection[str]) -> Rows:
    """The sheet with the expected columns, or else the longest."""
    import openpyxl  # slow to import, and not needed to browse runs

    sheets = {}
    try:
        with ZipFile(io.BytesIO(file.content)) as packed:
            _check_unpacked(file, sum(part.file_size for part in packed.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs store wrong ones
            rows = (list(map(_cell, row[:MAX_COLUMNS])) for row in sheet.values)
            sheets[sheet.title] = _filled(file.title, enumerate(rows, start=1))
    except UserError:
        raise
    except Exception as error:  # openpyxl's errors share no base class
        raise UserError(f"{file.title} is not a readable xlsx file. Save it again.") from error
    most = max(_named(rows, expected) for rows in sheets.values())
    fitting = {name: rows for name, rows in sheets.items() if _named(rows, expected) == most}
    if most and len(fitting) > 1:
        raise UserError(
            f"{file.title} has such columns on more than one sheet: {quoted(fitting)}. "
            "Keep only one."
        )
    return max(fitting.values(), key=len)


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


def _json_records(file: File) -> Iterable[tuple[int, Any]]:
    """One object a line, or one list of them."""
    text = file.text()
    if text.lstrip().startswith("["):
        return enumerate(file.json(), start=1)
    lines = enumerate(text.split("\n"), start=1)
    return ((number, file.json(line, number)) for number, line in lines if line.strip())
