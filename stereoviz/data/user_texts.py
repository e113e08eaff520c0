"""A user's file of texts: one a line, or a column of a table."""

from pathlib import Path

import pandas as pd

from stereoviz.data import tables
from stereoviz.data.user_files import File
from stereoviz.errors import UserError
from stereoviz.runs.specs import FileOptions

MAX_TEXTS = 20_000


def read_texts(path: Path, column: str, options: FileOptions | None = None) -> pd.Series:
    return texts_of(File.at(path, options or FileOptions()), column)


def texts_of(file: File, column: str) -> pd.Series:
    """The texts that are not blank, indexed by their line or row number from 1."""
    if file.suffix == ".txt":
        texts = pd.Series(dict(enumerate(file.text().split("\n"), start=1)), dtype=str)
    else:
        texts = tables.read(file, [column]).column(column, "--text-column")
    texts = texts[texts.str.strip() != ""]
    if not 0 < len(texts) <= MAX_TEXTS:
        raise UserError(f"{file.title} has {len(texts):,} texts. Give from 1 to {MAX_TEXTS:,}.")
    return texts
