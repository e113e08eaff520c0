"""A user's file of texts: one a line, or a column of a table."""

from pathlib import Path

import pandas as pd

from stereoviz.data import tables
from stereoviz.errors import UserError

MAX_TEXTS = 20_000


def read_texts(path: Path, column: str) -> pd.Series:
    """The texts that are not blank, indexed by their line or row number from 1."""
    file = tables.File.at(path)
    if file.suffix == ".txt":
        texts = pd.Series(dict(enumerate(file.text().split("\n"), start=1)), dtype=str)
    else:
        texts = tables.read(file, [column]).column(column, "--text-column")
    texts = texts[texts.str.strip() != ""]
    if not 0 < len(texts) <= MAX_TEXTS:
        raise UserError(f"{path.name} has {len(texts):,} texts. Give from 1 to {MAX_TEXTS:,}.")
    return texts
