"""Choosing a data set or a benchmark: a built-in one, or the user's own with a preview."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import streamlit as st

from stereoviz import api
from stereoviz.data import corpora, labels, languages, own_benchmarks, own_data, shelf
from stereoviz.data.tables import MAX_BYTES, SUFFIXES, File, Table
from stereoviz.evaluation import tasks
from stereoviz.present import data_text
from stereoviz.present.wording import literal
from stereoviz.runs.specs import Columns
from stereoviz.ui import chrome

_SOURCES = ["Upload a file", "Hub data set", "Built in, or used before"]
_PREVIEW_ROWS = 5


def choose_data(default: str, upload_first: bool = False) -> str | None:
    """The data set's name, once the user's choices make one."""
    source = st.segmented_control(
        "Labelled texts", _SOURCES, default=_SOURCES[0 if upload_first else 2], required=True
    )
    if source == _SOURCES[2]:
        names = [*corpora.BUILT_IN, *filter(corpora.is_own, api.own_tables())]
        titles = _titles(names, [corpora.describe(name).title for name in names])
        name = st.selectbox("Data", names, names.index(default), titles.__getitem__)
        st.caption(corpora.describe(name).caveat)
        return name
    given: str | File | None
    if source == _SOURCES[0]:
        given = _upload("A table with a column of texts and a column of labels", "data-file")
    else:
        given = st.text_input("Data set on huggingface.co", placeholder="owner/name").strip()
    with chrome.showing_errors():
        return _own_data(given) if given else None
    return None


def _titles(names: Sequence[str], titles: Sequence[str]) -> dict[str, str]:
    """One file may have been read in several ways."""
    return {
        name: f"{title} · {name}" if titles.count(title) > 1 else title
        for name, title in zip(names, titles, strict=True)
    }


def _upload(label: str, key: str) -> File | None:
    kinds = [suffix[1:] for suffix in SUFFIXES]
    sent = st.file_uploader(label, kinds, key=key, max_upload_size=MAX_BYTES // 2**20)
    return File(sent.name, sent.getvalue()) if sent else None


@lru_cache(maxsize=2)
def _table(given: str | File) -> Table:
    return own_data.table_of(given, Columns())


@lru_cache(maxsize=2)
def _copy(given: str | File, columns: Columns) -> shelf.Copy:
    source = given.name if isinstance(given, File) else given
    return own_data.copy_of(_table(given), source, columns)


def _own_data(given: str | File) -> str | None:
    with st.spinner("Reading the table…"):
        table = _table(given)
    st.caption(f"The first of {len(table.rows):,} rows, as they are. They stay on this machine.")
    chrome.table(table.preview(_PREVIEW_ROWS))
    columns = Columns() if own_data.is_pairs(table) else _columns(table)
    if columns is None:
        return None
    copy = _copy(given, columns)
    summary = api.copy_summary(copy)
    st.write(literal(f"{data_text.balance(summary)} {data_text.labels(summary)}"))
    for warning in filter(None, [copy.about.skipped_text, data_text.conflicts(summary)]):
        st.warning(literal(warning))
    name = copy.put()
    corpora.require_enough(name)
    return name


def _columns(table: Table) -> Columns | None:
    names, guess = list(filter(None, table.header)), own_data.likely_columns(table)
    boxes = iter(st.columns(5))

    def pick(label: str, options: Sequence[str], chosen: str | None, **more: Any) -> str | None:
        index = options.index(chosen) if chosen in options else None
        return next(boxes).selectbox(label, options, index, **more)

    text = pick("Text column", names, guess.text_column)
    label = pick("Label column", names, guess.label_column)
    found = labels.counts(table.column(label).str.strip().loc[lambda s: s != ""]) if label else {}
    usual = next((name for name in found if labels.is_usual_positive(name)), None)
    positive = pick("The label of a stereotype", list(found)[:100], usual, placeholder="Choose")
    group = pick(
        "Group column",
        names,
        guess.group_column,
        placeholder="None",
        help="Who each text is about. Words are then ranked for the largest groups.",
    )
    language = pick(
        "Language",
        list(languages.NAMES),
        None,
        format_func=languages.NAMES.__getitem__,
        placeholder="Detect",
    )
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
    """The name of the user's own benchmark, if they give one."""
    file = _upload(
        "Your own benchmark: a table with the columns sent_more and sent_less, or StereoSet's JSON",
        key,
    )
    if file is None:
        return None
    parts = list(own_benchmarks.stereoset_tasks(file))
    task = (
        st.radio("Task", parts, format_func="{}sentence".format, horizontal=True) if parts else ""
    )
    copy = own_benchmarks.copy_of(file, task)
    st.caption(literal(f"{copy.about.title}: {len(copy.rows):,} items. {copy.about.skipped_text}"))
    return copy.put()


def known_benchmarks() -> dict[str, str]:
    """Titles by name: the built-in ones, and those that a stored run used."""
    names = [*tasks.TASKS, *(name for name in api.own_tables() if not corpora.is_own(name))]
    return _titles(names, [tasks.named(name).title for name in names])
