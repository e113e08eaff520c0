"""Choosing a data set or a benchmark: a built-in one, or the user's own with a preview."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import streamlit as st

from stereoviz import api
from stereoviz.data import (
    corpora,
    hub,
    labels,
    languages,
    own_benchmarks,
    own_data,
    tables,
    user_tables,
)
from stereoviz.data.tables import SUFFIXES, Table
from stereoviz.data.user_files import MAX_BYTES, File, unquoted
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.features import copies
from stereoviz.present import data_text
from stereoviz.present.wording import literal
from stereoviz.runs import store
from stereoviz.runs.specs import BenchmarkColumns, Columns
from stereoviz.ui import chrome, pickers

_SOURCES = ["Upload a file", "Hub data set", "Built in, or used before"]
_PREVIEW_ROWS = 5
_ENCODINGS = {
    "utf-8": "UTF-8",
    "windows-1252": "Windows-1252 (Western)",
    "utf-16": "UTF-16 (Unicode text)",
    "windows-1250": "Windows-1250 (Central European)",
    "windows-1251": "Windows-1251 (Cyrillic)",
    "windows-1256": "Windows-1256 (Arabic)",
    "mac-roman": "Mac Roman",
    "gb18030": "GB18030 (Chinese)",
    "cp932": "Shift JIS (Japanese)",
    "cp949": "Windows-949 (Korean)",
}
_CONTROL_WIDTH = 320


def choose_data(default: str, upload_first: bool = False) -> str | None:
    """The data set's name, once the user's choices make one."""
    source = st.segmented_control(
        "Labelled texts", _SOURCES, default=_SOURCES[0 if upload_first else 2], required=True
    )
    if source == _SOURCES[2]:
        names = [*corpora.BUILT_IN, *filter(corpora.is_own, _own_tables())]
        titles = {name: corpora.describe(name).title for name in names}
        name = pickers.kept(st.selectbox, "Data", titles, f"data-{default}", default)
        st.caption(corpora.describe(name).caveat)
        return name
    given: str | File | None
    with chrome.showing_errors():
        if source == _SOURCES[0]:
            label = "A table with a column of texts and a column of labels"
            given = upload(label, "data-file", own_data.expected_columns(Columns()))
        else:
            typed = st.text_input("Data set on huggingface.co", placeholder="owner/name")
            given = hub.named_by(unquoted(typed))
        return _own_data(given) if given else None
    return None


def upload(label: str, key: str, expected: Sequence[str]) -> File | None:
    """The file, once it is known how to read it. `expected` are its likely columns."""
    kinds = [suffix[1:] for suffix in SUFFIXES]
    sent = st.file_uploader(label, kinds, key=key, max_upload_size=MAX_BYTES // 2**20)
    if sent is None:
        return None
    # Each upload has its own controls, so that no file is read by another's encoding.
    file, key = File(sent.name, sent.getvalue()), f"{key}-{sent.file_id}"
    if file.is_workbook:
        return _with_sheet(file, key, tuple(expected))
    return _with_encoding(file, key) if file.is_text else file


def optional_upload(label: str, key: str, expected: Sequence[str]) -> File | None:
    """None only if there is no file, so that a run cannot start without one that was meant."""
    file = upload(label, key, expected)
    if file is None and st.session_state.get(key):
        raise UserError("Choose the workbook's sheet, or remove the file.")
    return file


def typed_columns(key: str) -> dict[str, Any]:
    """For a table of texts whose columns have other names."""
    return {
        f"{name}_column": place.text_input(
            f"{name.capitalize()} column", key=f"{key}-{name}-column", placeholder=name
        ).strip()
        or None
        for name, place in zip(("text", "label"), st.columns(2), strict=True)
    }


def _with_encoding(file: File, key: str) -> File:
    encoding = pickers.select(
        st.selectbox, "Encoding", _ENCODINGS, "utf-8", key=key, width=_CONTROL_WIDTH
    )
    if encoding != "utf-8":  # the default needs no flag in the run's command
        file = replace(file, encoding=encoding)
    file.text()  # so that a wrong encoding is refused beside its control
    return file


@lru_cache(maxsize=2)
def _sheets(file: File, expected: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Return the names of all the sheets, and of those that have the expected columns."""
    sheets = tables.sheets_of(file)
    return list(sheets), tables.fitting_sheets(sheets, expected)


def _with_sheet(file: File, key: str, expected: tuple[str, ...]) -> File | None:
    names, fitting = _sheets(file, expected)
    if len(names) < 2:
        return file
    index = names.index(fitting[0]) if len(fitting) == 1 else None
    sheet = st.selectbox("Sheet", names, index, key=key, placeholder="Choose", width=_CONTROL_WIDTH)
    if sheet is None:
        st.info("Several sheets have such columns. Choose the one to read.")
        return None
    return replace(file, sheet=sheet)


@lru_cache(maxsize=2)
def _table(given: str | File) -> Table:
    return own_data.table_of(given, Columns())


@lru_cache(maxsize=2)
def _copy(given: str | File, columns: Columns) -> user_tables.Copy:
    if isinstance(given, File):
        columns = columns.model_copy(update={"encoding": given.encoding, "sheet": given.sheet})
    title = given.name if isinstance(given, File) else given
    return own_data.copy_of(_table(given), title, columns)


def _preview(table: Table) -> None:
    st.caption(f"The first of {len(table.rows):,} rows, as they are. They stay on this machine.")
    chrome.table(table.preview(_PREVIEW_ROWS))


def _own_data(given: str | File) -> str | None:
    with st.spinner("Reading the table…"):
        table = _table(given)
    _preview(table)
    columns = Columns() if own_data.is_pairs(table) else _columns(table)
    if columns is None:
        return None
    copy = _copy(given, columns)
    summary = api.copy_summary(copy)
    st.write(literal(f"{data_text.balance(summary)} {data_text.labels(summary)}"))
    for warning in filter(None, [copy.about.skipped_text, data_text.conflicts(summary)]):
        st.warning(literal(warning))
    name = copy.hold()
    corpora.require_enough(name)
    return name


def _columns(table: Table) -> Columns | None:
    names, guess = list(filter(None, table.header)), own_data.likely_columns(table)
    first, second, third, fourth, fifth = (column.selectbox for column in st.columns(5))
    text = pickers.select(first, "Text column", names, guess.text_column)
    label = pickers.select(second, "Label column", names, guess.label_column)
    cells = table.column(label).str.strip() if label else None
    found = {} if cells is None else labels.counts(cells[~labels.missing(cells)])
    usual = next((name for name in found if labels.is_usual_positive(name)), None)
    positive = pickers.select(
        third, "The label of a stereotype", list(found)[:100], usual, placeholder="Choose"
    )
    hint = "Who each text is about. Words are then ranked for the largest groups."
    group = pickers.select(
        fourth, "Group column", names, guess.group_column, placeholder="None", help=hint
    )
    language = pickers.select(fifth, "Language", languages.NAMES, None, placeholder="Detect")
    if not (text and label and positive):
        st.info("Choose the column of texts, the column of labels, and the label of a stereotype.")
        return None
    return Columns(
        text_column=text,
        label_column=label,
        positive=positive,
        group_column=group,
        language=language,
    )


def upload_benchmark(key: str) -> str | None:
    """The name of the user's own benchmark, if they give one. A half-given one is an error."""
    label = "Your own benchmark: a table of sentence pairs, or StereoSet's JSON"
    if (file := optional_upload(label, key, own_data.PAIR_COLUMNS)) is None:
        return None
    columns, task = BenchmarkColumns(encoding=file.encoding, sheet=file.sheet), ""
    if parts := list(own_benchmarks.stereoset_tasks(file)):
        task = st.radio("Task", parts, format_func="{}sentence".format, horizontal=True)
    else:
        columns = columns.model_copy(update=_pair_columns(_table(file)))
    copy = _benchmark(file, columns, task)
    st.caption(literal(f"{copy.about.title}: {len(copy.rows):,} items."))
    if copy.about.skipped:
        st.warning(literal(copy.about.skipped_text))
    return copy.hold()


_benchmark = lru_cache(maxsize=2)(own_benchmarks.copy_of)


def _pair_columns(table: Table) -> dict[str, str | None]:
    _preview(table)
    names = list(filter(None, table.header))
    keys = list(map(tables.header_key, names))

    def pick(box: Any, label: str, usual: str, placeholder: str = "Choose") -> str | None:
        index = keys.index(usual) if usual in keys else None
        return box.selectbox(label, names, index, placeholder=placeholder)

    first, second, third = st.columns(3)
    more = pick(first, "More stereotyping sentence", own_data.PAIR_COLUMNS[0])
    less = pick(second, "Its counterpart", own_data.PAIR_COLUMNS[1])
    domain = pick(third, "Domain column", own_benchmarks.DOMAIN_COLUMN, "None")
    if not (more and less):
        raise UserError("Choose the two columns of your benchmark's sentences, or remove the file.")
    return {"more_column": more, "less_column": less, "domain_column": domain}


def known_benchmarks() -> dict[str, str]:
    """Titles by name: the built-in ones, and those that a stored run used."""
    names = [*tasks.TASKS, *filter(tasks.is_known, _own_tables())]
    return pickers.distinct({name: tasks.named(name).title for name in names})


def _own_tables() -> list[str]:
    """The user's data sets and benchmarks that a run has used, the latest first."""
    names = (name for run in store.scan()[0] for name in copies.names_in(run.manifest.spec))
    return list(filter(user_tables.has, dict.fromkeys(names)))
