"""The store's copies of users' data sets and benchmarks.

A run names its copy, so it can be resumed and read after the user's file has changed or gone.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from stereoviz import locations
from stereoviz.data import languages
from stereoviz.errors import UserError
from stereoviz.runs.files import (
    pack_table,
    read_arrays,
    unpack_table,
    write_arrays,
    write_atomically,
)
from stereoviz.runs.manifest import digest

NAME = re.compile(r"(own|crows|stereoset-intra|stereoset-inter)-[0-9a-f]{10}")
ABOUT, ROWS = "about.json", "rows.safetensors"
_LISTED_ROWS = 10


class About(BaseModel, frozen=True):
    title: str
    source: str  # what to give on the command line
    options: dict[str, str | int] = {}  # and how it was read
    language: str = "other"
    classes: tuple[str, str] = ("other labels", "the positive label")
    labels: dict[str, int] = {}  # the count of each, as written
    skipped: dict[str, list[int]] = {}  # row numbers, by reason

    @property
    def skipped_count(self) -> int:
        return sum(map(len, self.skipped.values()))

    @property
    def skipped_text(self) -> str:
        return " ".join(
            f"Skipped, {reason}: row{'s' * (len(rows) > 1)} "
            + ", ".join(map(str, rows[:_LISTED_ROWS]))
            + f" and {len(rows) - _LISTED_ROWS:,} more" * (len(rows) > _LISTED_ROWS)
            + "."
            for reason, rows in self.skipped.items()
        )


@dataclass(frozen=True, eq=False)
class Copy:
    form: str  # `own` for labelled texts, or the built-in benchmark whose form it has
    about: About
    rows: pd.DataFrame

    @property
    def name(self) -> str:
        """From the content alone, so that every way of saving a file gives one name."""
        content = {column: self.rows[column].tolist() for column in self.rows}
        return f"{self.form}-{digest([content, self.about.language, self.about.classes])[:10]}"

    def put(self) -> str:
        name = self.name
        write_arrays(folder(name) / ROWS, pack_table("rows", self.rows))
        write_atomically(folder(name) / ABOUT, self.about.model_dump_json().encode())
        return name


def is_name(name: str) -> bool:
    return bool(NAME.fullmatch(name))


def folder(name: str) -> Path:
    assert is_name(name)
    return locations.home() / "tables" / name


def has(name: str) -> bool:
    return (folder(name) / ROWS).exists()


def about(name: str) -> About:
    """A run still opens without its data."""
    try:
        return About.model_validate_json((folder(name) / ABOUT).read_bytes())
    except (OSError, ValueError):
        return About(title=f"{name} (not on this machine)", source=name)


def rows(name: str) -> pd.DataFrame:
    if not has(name):
        raise UserError(
            f"The texts of {about(name).title} are not on this machine. Give the file again, or "
            "open a run file that was saved with its texts."
        )
    return unpack_table("rows", read_arrays(folder(name) / ROWS))


def verify(found: Path) -> None:
    """Refuses a copy from elsewhere whose content is not what its name stands for."""
    try:
        described = About.model_validate_json((found / ABOUT).read_bytes())
        whole = described.language in languages.NAMES
        if (found / ROWS).exists():
            content = unpack_table("rows", read_arrays(found / ROWS))
            whole &= Copy(found.name[:-11], described, content).name == found.name
    except (OSError, ValueError):
        whole = False
    if not whole:
        raise UserError(f"The table {found.name} in this file is damaged. Save the run again.")
