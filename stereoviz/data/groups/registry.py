"""The built-in groups of people. registry.toml lists them, and explains each field."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Literal

import pandas as pd
from pydantic import BaseModel

NAMES = "first-names"  # the axis whose terms are names and not adjectives
FILE = files(__package__) / "registry.toml"
_ORDER = tomllib.loads((files(__package__) / "order.toml").read_text(encoding="utf-8"))

Words = tuple[str, ...]


class Wording(BaseModel, frozen=True, extra="forbid"):
    """The words for a group in one language."""

    name: str = ""
    terms: Words = ()
    published: bool = False
    plural: str = ""
    forms: Words = ()
    adjectives: Words = ()
    facts: Words = ()
    asked: bool = True


class Entry(Wording, frozen=True):
    """A group or an axis. Its own wording is the English one."""

    id: str
    axis: str
    fitted: Words = ()
    unseen: Words = ()
    es: Wording = Wording()

    def wording(self, language: str) -> Wording:
        return {"en": self, "es": self.es}[language]


class Group(Entry, frozen=True):
    name: str
    asked_with: str = ""
    cues: Words = ()
    swapped: Words = ()
    targets: Words = ()
    key: str = ""


@cache
def _read() -> tuple[list[Group], list[Entry]]:
    listed = tomllib.loads(FILE.read_text(encoding="utf-8"))
    return (
        [Group(id=id, **fields) for id, fields in listed["groups"].items()],
        [Entry(id=id, axis=id, **fields) for id, fields in listed["axes"].items()],
    )


def groups() -> list[Group]:
    return _read()[0]


def languages() -> list[str]:
    return ["en", "es"]


def named(name: str) -> Group | None:
    """Return the group with this id, name or key, in any letter case."""
    for group in groups():
        if name.lower() in (group.id, group.name.lower(), group.key.lower() or group.id):
            return group
    return None


def group_of(term: str, language: str) -> Group | None:
    """Return the group of a profile's term. A first name has none."""
    return next((group for group in groups() if term in group.wording(language).terms), None)


def terms(language: str) -> pd.DataFrame:
    """Return a profile's terms: axis, term, origin (published or added) and group (an id or "")."""
    rows = [
        {
            "axis": entry.axis,
            "term": term,
            "origin": "published" if entry.wording(language).published else "added",
            "group": entry.id if isinstance(entry, Group) else "",
        }
        for entry in chain(*_read())
        for term in entry.wording(language).terms
    ]
    return _in_order(rows, _ORDER[language]["terms"])


def fix_terms(which: Literal["fitted", "unseen"]) -> dict[str, list[str]]:
    """Return, by axis, the further terms that a fix is fitted on, or those that it must not see."""
    entries = chain(*_read())
    rows = [{"axis": own.axis, "term": term} for own in entries for term in getattr(own, which)]
    return by_axis(_in_order(rows, _ORDER["en"][which]))


def asked_groups(language: str) -> dict[str, list[str]]:
    """Return the names of the groups that `associations` compares, by their axis's name."""
    axis_names = {axis.id: axis.wording(language).name for axis in _read()[1]}
    rows = []
    for group in groups():
        wording, axis = group.wording(language), group.asked_with or group.axis
        if wording.name and wording.asked:
            rows.append({"axis": axis_names.get(axis) or axis, "term": wording.name})
    return by_axis(_in_order(rows, _ORDER[language]["names"]))


def axis_title(axis: str) -> str:
    return re.sub(r"^us ", "US ", axis.replace("-", " "))


def by_axis(rows: pd.DataFrame) -> dict[str, list[str]]:
    return {str(axis): list(own) for axis, own in rows.groupby("axis", sort=False)["term"]}


def _in_order(rows: list[dict[str, str]], order: list[str]) -> pd.DataFrame:
    """Sort as order.toml does, with a new term at the end of its axis."""
    places = {term: at for at, term in enumerate(order)}
    rows = sorted(rows, key=lambda row: places.get(row["term"], len(order)))
    axes = list(dict.fromkeys(row["axis"] for row in rows))
    return pd.DataFrame(sorted(rows, key=lambda row: axes.index(row["axis"])))
