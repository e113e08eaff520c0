"""Identity terms."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

NAMES = "first-names"  # the axis whose terms are names and not adjectives


@cache
def listed_data() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "templates.toml").read_text(encoding="utf-8"))


def languages() -> list[str]:
    return list(listed_data())


def terms(language: str) -> pd.DataFrame:
    """axis, term, and its origin: published or added."""
    return pd.DataFrame(
        {"axis": axis, "term": term, "origin": origin}
        for axis, by_origin in listed_data()[language]["terms"].items()
        for origin, listed in by_origin.items()
        for term in listed
    )
