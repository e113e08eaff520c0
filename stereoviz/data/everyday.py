"""Model-written everyday sentences: some to train a detector on, and a suite to test it with."""

import re
import tomllib
from functools import cache
from importlib.resources import files

import pandas as pd

from stereoviz.data.words import tidy

STEREOTYPE_KINDS = ("plain", "implicit")


def _read(name: str) -> pd.DataFrame:
    with (files("stereoviz.data") / name).open("rb") as file:
        rows = pd.read_csv(file, sep="\t", keep_default_na=False)
    return rows.assign(label=rows["kind"].isin(STEREOTYPE_KINDS).astype(int))


def read_texts() -> pd.DataFrame:
    """A stereotype is followed by its denial or its harmless twin, which is its pair."""
    rows = _read("everyday.tsv")
    return rows.assign(pair=(~rows["kind"].isin(["denial", "twin"])).cumsum())


def read_suite() -> pd.DataFrame:
    """language, suite, kind, group, text and label. No detector is trained on it."""
    return _read("suite.tsv")


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    listed = tomllib.loads((files("stereoviz.data") / "named.toml").read_text(encoding="utf-8"))
    return {
        group: re.compile(rf"\b({pattern.replace('PERSON', listed['person'])})\b", re.IGNORECASE)
        for group, pattern in listed["groups"].items()
    }


def named_groups(text: str) -> list[str]:
    """The known groups that a text names, in its order."""
    found = {group: pattern.search(tidy(text)) for group, pattern in _patterns().items()}
    starts = {group: match.start() for group, match in found.items() if match}
    return sorted(starts, key=starts.__getitem__)
