"""The store's copies of users' data sets and benchmarks.

A run names its copy, so it can be resumed and read after the user's file has changed or gone.
Until a run is stored, the copy is only held in memory: a preview or a refusal leaves nothing.
"""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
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

NAME = re.compile(
    r"(own|texts|templates|terms|predictions|queries|documents|crows|stereoset-int(?:ra|er))"
    r"-[0-9a-f]{10}"
)
ABOUT, ROWS = "about.json", "rows.safetensors"
_LISTED_ROWS = 10
_MOST_HELD = 32
_held: dict[Path, "Copy"] = {}  # by the folder that each would get, the oldest first
_holding = threading.Lock()
Skipped = dict[str, list[int]]  # row numbers, by reason


def skipped_text(skipped: Mapping[str, list[int]]) -> str:
    sentences = []
    for reason, numbers in skipped.items():
        listed = ", ".join(map(str, numbers[:_LISTED_ROWS]))
        if len(numbers) > _LISTED_ROWS:
            listed += f" and {len(numbers) - _LISTED_ROWS:,} more"
        sentences.append(f"Skipped, {reason}: {'rows' if len(numbers) > 1 else 'row'} {listed}.")
    return " ".join(sentences)


class About(BaseModel, frozen=True):
    title: str
    source: str  # what to give on the command line
    options: dict[str, str | int] = {}  # and how it was read
    language: str = "other"
    classes: tuple[str, str] = ("other labels", "the positive label")
    labels: dict[str, int] = {}  # the count of each, as written
    skipped: Skipped = {}
    numbers: list[int] = []  # the row of each of a benchmark's items; older copies lack them

    @property
    def skipped_count(self) -> int:
        return sum(map(len, self.skipped.values()))

    @property
    def skipped_text(self) -> str:
        return skipped_text(self.skipped)


@dataclass(frozen=True, eq=False)
class Copy:
    form: str  # `own` for labelled texts, a profile's input, or the benchmark whose form it has
    about: About
    rows: pd.DataFrame

    @property
    def name(self) -> str:
        """A hash of the content alone, so that every way of saving a file gives one name."""
        content = {column: self.rows[column].tolist() for column in self.rows}
        return f"{self.form}-{digest([content, self.about.language, self.about.classes])[:10]}"

    def without_file(self) -> "Copy":
        """Return the copy of a table that came from no file. Commands then name the copy."""
        about = self.about.model_copy(update={"source": self.name, "options": {}})
        return replace(self, about=about)

    def put(self) -> str:
        name = self.name
        write_arrays(folder(name) / ROWS, pack_table("rows", self.rows))
        write_atomically(folder(name) / ABOUT, self.about.model_dump_json().encode())
        return name

    def hold(self) -> str:
        """Makes it readable by name in this process. `keep` then stores it."""
        place = folder(self.name)
        if (place / ABOUT).exists():
            return self.put()  # a stored run reads it, and may have come without its texts
        with _holding:
            _held.pop(place, None)
            _held[place] = self
            if len(_held) > _MOST_HELD:
                del _held[next(iter(_held))]
        return place.name


def keep(name: str) -> bool:
    """Stores a held copy, and says whether that is new to the store."""
    copy, new = _held.get(folder(name)), not folder(name).exists()
    if copy:
        copy.put()
    return bool(copy) and new


def release(name: str) -> None:
    with _holding:
        _held.pop(folder(name), None)


def is_name(name: str) -> bool:
    return bool(NAME.fullmatch(name))


def folder(name: str) -> Path:
    assert is_name(name)
    return locations.home() / "tables" / name


def has(name: str) -> bool:
    return folder(name) in _held or (folder(name) / ROWS).exists()


def about(name: str) -> About:
    """Describe a copy. A missing one gets a placeholder, so that its runs still open."""
    if copy := _held.get(folder(name)):
        return copy.about
    try:
        return About.model_validate_json((folder(name) / ABOUT).read_bytes())
    except (OSError, ValueError):
        return About(title=f"{name} (not on this machine)", source=name)


def rows(name: str) -> pd.DataFrame:
    if copy := _held.get(folder(name)):
        return copy.rows.copy()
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
