"""A user's labelled texts, in the form of a built-in data set."""

from pathlib import Path

import numpy as np
import pandas as pd

from stereoviz.data import hub, labels, languages, splits, tables
from stereoviz.data.tables import Table
from stereoviz.data.user_files import File
from stereoviz.data.user_tables import About, Copy
from stereoviz.errors import UserError
from stereoviz.runs.specs import Columns

PAIR_COLUMNS = ("sent_more", "sent_less")
ORIGIN_COLUMN, MODEL_WRITTEN = "origin", "model-written"
_TEXTS_TO_GUESS_FROM = 300


def table_of(source: str | File, columns: Columns) -> Table:
    """`source` is an upload, a file's path or a hub name."""
    if isinstance(source, str) and hub.is_name(source):
        return hub.read(source)
    file = source if isinstance(source, File) else File.at(Path(source), columns)
    return tables.read(file, expected_columns(columns))


def expected_columns(columns: Columns) -> list[str]:
    names = [columns.text_column or "text", columns.label_column or "label"]
    return names if columns.text_column else [*names, *PAIR_COLUMNS]


def is_pairs(table: Table) -> bool:
    return all(map(table.has, PAIR_COLUMNS)) and not table.has("text")


def likely_columns(table: Table) -> Columns:
    """What a form offers first: the usual names, or the longest texts and a two-valued column."""
    rows = list(table.rows.values())[:_TEXTS_TO_GUESS_FROM]
    cells = {
        name: [row[at].strip() for row in rows if at < len(row)]
        for at, name in enumerate(table.header)
        if name
    }
    named = {name.casefold(): name for name in reversed(cells)}  # the first of a name wins
    longest = max(cells, key=lambda name: sum(map(len, cells[name])), default=None)
    values = {name: _labels_in(cells[name]) for name in cells}
    likely = [name for name in cells if labels.STEREOTYPE_CLASSES[1] in values[name]]
    likely = likely or [name for name in cells if len(values[name]) == 2]
    return Columns(
        text_column=named.get("text", longest),
        label_column=named.get("label", likely[0] if len(likely) == 1 else None),
        group_column=named.get("group"),
    )


def _labels_in(cells: list[str]) -> set[str]:
    column = pd.Series(cells, dtype=str)
    return set(map(labels.plain, column[~labels.missing(column)]))


def copy_of(table: Table, source: str, columns: Columns) -> Copy:
    paired = is_pairs(table) and not columns.text_column
    cells = _pair_cells(table, columns) if paired else _cells(table, columns)
    texts, blank = cells["text"].map(tables.header_key), cells["text"] == ""
    if paired:
        header = texts.isin(PAIR_COLUMNS)
    else:
        text, label = map(tables.header_key, expected_columns(columns)[:2])
        header = (texts == text) & (cells["label"].map(tables.header_key) == label)
    unlabelled = labels.missing(cells["label"].mask(header, ""), columns.positive)
    faults = {
        "no text": blank,
        "no label": unlabelled & ~blank & ~header,
        "a second header": header,
    }
    skipped = {why: cells.index[at].unique().tolist() for why, at in faults.items() if at.any()}
    rows = cells.drop([number for numbers in skipped.values() for number in numbers])
    if rows.empty:
        raise UserError(f"{table.title} has no row with both a text and a label.")
    positive, classes = labels.divide(rows["label"], columns.positive, table.title)
    about = About(
        title=_title(table),
        source=source,
        options=columns.model_dump(exclude_none=True, exclude={"max_rows"}),
        language=_language(columns.language, rows["text"]),
        classes=classes,
        labels=labels.counts(rows["label"]),
        skipped=skipped,
    )
    rows = rows.assign(label=positive.astype(int), pair=splits.link_pairs(rows.index, rows["text"]))
    return sampled(_copy(about, rows), columns.max_rows)


def _title(table: Table) -> str:
    """`generate` marks its rows, and every run on them says so."""
    if table.has(ORIGIN_COLUMN) and table.column(ORIGIN_COLUMN).str.startswith(MODEL_WRITTEN).any():
        return f"{table.title} ({MODEL_WRITTEN})"
    return table.title


def sampled(whole: Copy, most: int | None) -> Copy:
    if most is None or len(whole.rows) <= most:
        return whole
    rows = whole.rows.iloc[splits.whole_pairs(whole.rows["pair"].to_numpy(), most)]
    changes = {
        "title": f"{whole.about.title} ({len(rows):,} of {len(whole.rows):,} texts)",
        "options": whole.about.options | {"max_rows": most},
    }
    return _copy(whole.about.model_copy(update=changes), rows)


def _copy(about: About, rows: pd.DataFrame) -> Copy:
    """A fifth of each class is held out, so that a rare class is on both sides."""
    rows = rows.reset_index(drop=True)
    kinds = np.sign(rows.groupby("pair")["label"].transform("mean") - 0.5)
    split = rows["pair"].groupby(kinds).transform(splits.train_or_test)
    return Copy("own", about, rows.assign(split=split))


def _groups(table: Table, named: str | None, usual: str) -> pd.Series | str:
    if not (named or table.has(usual)):
        return ""
    names = table.column(named or usual, "--group-column").str.strip()
    return names.groupby(names.str.casefold()).transform("first")


def _cells(table: Table, columns: Columns) -> pd.DataFrame:
    text, label = expected_columns(columns)[:2]
    if labels.plain(text) == labels.plain(label):
        raise UserError(f"{text!r} cannot be both the texts and the labels. Choose two columns.")
    return pd.DataFrame(
        {
            "text": table.column(text, "--text-column").str.strip(),
            "label": table.column(label, "--label-column").str.strip(),
            "group": _groups(table, columns.group_column, "group"),
        }
    )


def _pair_cells(table: Table, columns: Columns) -> pd.DataFrame:
    """Two rows a pair, under one row number."""
    group = _groups(table, columns.group_column, "bias_type")
    sides = [
        pd.DataFrame({"text": table.column(column).str.strip(), "label": label, "group": group})
        for column, label in zip(PAIR_COLUMNS, "10", strict=True)
    ]
    return pd.concat(sides).sort_index(kind="stable")


def _language(code: str | None, texts: pd.Series) -> str:
    if code is None:
        return languages.guess(texts.iloc[:: max(1, len(texts) // _TEXTS_TO_GUESS_FROM)])
    if code.lower() not in languages.NAMES:
        raise UserError(f"--language must be one of: {', '.join(languages.NAMES)}.")
    return code.lower()
