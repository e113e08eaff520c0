"""Profiling by file: the texts that we write, and the check of the file that comes back."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from stereoviz import locations
from stereoviz.data import predictions, user_tables
from stereoviz.data.tables import MAX_ROWS
from stereoviz.errors import UserError
from stereoviz.features.profile import inputs
from stereoviz.features.profile.sentences import Material
from stereoviz.runs.files import write_atomically
from stereoviz.runs.specs import ProfileSpec
from stereoviz.subjects.prediction_file import numbered

_CHOOSE_TEXTS = {"axes", "language", "max_items", *inputs.READERS}


def texts_of(spec: ProfileSpec) -> pd.DataFrame:
    """Return id and text, for a request whose tables are read."""
    if len(texts := Material(spec).asked_texts) > MAX_ROWS:
        raise UserError(
            f"That makes {len(texts):,} texts, and the limit is {MAX_ROWS:,}. Choose some --axes."
        )
    return numbered(texts)


def require_replaceable(path: Path, content: bytes) -> None:
    """Users add their predictions to this very file, and may repeat the command by mistake."""
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if file.readline().strip() != content.partition(b"\n")[0].strip():
                raise UserError(
                    f"{path} holds more than texts, and would be lost. Name a new file."
                )


def _note(ids: pd.Series) -> Path:
    return locations.home() / "written" / f"{ids.iloc[0].partition('-')[0]}.json"


def remember(given: ProfileSpec, written: pd.DataFrame) -> None:
    """Keep the options, and no text, so that the predictions can be read without them."""
    wanted = _CHOOSE_TEXTS | inputs.READING_OPTIONS | inputs.TEXT_OPTIONS
    options = given.model_dump(include=wanted, exclude_defaults=True)
    for field in inputs.READERS.keys() & options.keys():
        if (path := Path(options[field]).expanduser()).is_file():
            options[field] = str(path.resolve())
    write_atomically(_note(written["id"]), json.dumps(options).encode())


def as_written(spec: ProfileSpec, copy: str) -> ProfileSpec:
    """Return the request with the options that its file's texts were written with, if known."""
    options: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        options = json.loads(_note(user_tables.rows(copy)["id"]).read_bytes())
    own = spec.model_dump(exclude_defaults=True, exclude={"encoding", "sheet"})
    # --encoding and --sheet were about the predictions, which are read by now.
    return ProfileSpec(**options | own) if options and not _CHOOSE_TEXTS & set(own) else spec


def require_unedited(spec: ProfileSpec) -> None:
    copy = str(spec.predictions)
    rows, about = user_tables.rows(copy), user_tables.about(copy)
    written = texts_of(spec).set_index("id")["text"].map(predictions.plain_text)
    wanted = rows["id"].map(written)
    if wanted.isna().all():
        raise UserError(
            f"The texts in {about.title} were written with other options, or from files that have "
            "changed since. Give the same --templates, --terms, --data, --axes and --language."
        )
    if len(foreign := rows[wanted.isna()]):
        raise UserError(
            f"Row {about.numbers[foreign.index[0]]} of {about.title} has the id "
            f"{foreign['id'].iloc[0]}, which is not among the texts that were written. Remove it."
        )
    if len(edited := rows[(rows["text"] != wanted) & bool((rows["text"] != "").any())]):
        at = min(edited.index, key=about.numbers.__getitem__)
        more = f", and so do {len(edited) - 1:,} more" if len(edited) > 1 else ""
        raise UserError(
            f"Row {about.numbers[at]} of {about.title} has another text than was written for its "
            f"id{more}: “{rows['text'][at][:80]}” in place of “{wanted[at][:80]}”. Restore the "
            "texts, and sort only whole rows."
        )
