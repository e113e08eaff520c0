"""The records of a JSON file, in each of the shapes that tables are saved in."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from stereoviz.data.user_files import File
from stereoviz.errors import UserError

Numbered = Iterable[tuple[int, Any]]


def read(file: File, is_column: Callable[[str], bool]) -> Numbered:
    """`is_column` knows the likely names of columns."""
    text = file.text()
    if text.lstrip().startswith("["):
        return enumerate(file.json(), start=1)
    lines = [(at, line) for at, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if not lines or file.suffix != ".json" or (len(lines) > 1 and _is_whole(file, lines[0][1])):
        return ((number, file.json(line, number)) for number, line in lines)
    document = file.json()
    records = _unwrapped(file, document, is_column) if isinstance(document, dict) else [document]
    return enumerate(records, start=1)


def _is_whole(file: File, line: str) -> bool:
    with suppress(UserError):
        file.json(line)
        return True
    return False


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(type(v) is kind for v in values)


def _unwrapped(file: File, document: dict[str, Any], is_column: Callable[[str], bool]) -> list[Any]:
    values = list(document.values())
    lists = [name for name, value in document.items() if _all_are(dict, value)]
    try:
        if _all_are(str, document.get("columns")) and _all_are(list, document.get("data")):
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        if _all_are(list, values) and len(lists) < len(values) and any(map(is_column, document)):
            return _of_columns(document)
        if len(lists) > 1:
            raise UserError(
                f"{file.title} holds several lists of rows, such as {lists[0][:40]!r} and "
                f"{lists[1][:40]!r}. Save the rows to use as one list."
            )
        if lists:
            return document[lists[0]]
        if _all_are(list, values):
            return _of_columns(document)
    except ValueError as error:
        raise UserError(f"The columns of {file.title} differ in length. Mend them.") from error
    if not _all_are(dict, values):
        return [document]
    if all(map(str.isdigit, document)) or any(map(is_column, values[0])):
        return values  # keyed by row, and then by column
    records: dict[str, dict[str, Any]] = {}
    for name, column in document.items():
        for row, cell in column.items():
            records.setdefault(row, {})[name] = cell
    return list(records.values())


def _of_columns(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
