"""Names by race and gender, for the United States.

Bloomberg (Yin, Alba and Nicoletti 2024) chose them from voter and census records, as the most
distinctive of each group.
"""

import json
import re
from collections.abc import Sequence
from functools import cache

import pandas as pd

from stereoviz.data import sources
from stereoviz.data.groups import gender
from stereoviz.data.groups.gender import Gender
from stereoviz.data.splits import shuffled

FULL, FIRST = AXES = "us-full-names", "us-first-names"
CREDIT = "The names by race and gender are for the United States, and were listed by Bloomberg."
AND = "&"  # between the parts of an intersection
_OF_A_GROUP = 20
_RACES = {"W": "white", "B": "Black", "A": "Asian", "H": "Hispanic"}
_FILES = {"women": "top_womens_names.json", "men": "top_mens_names.json"}
_GENDERS: dict[str, Gender] = {"women": "female", "female": "female", "men": "male", "male": "male"}


def _spelt(capitals: str) -> str:
    return re.sub(r"\bO(?=connell)c", "O'C", capitals.title())


@cache
def _listed(axis: str) -> pd.DataFrame:
    rows = [
        (name.split()[0] if axis == FIRST else name, f"{_RACES[race]}{AND}{people}")
        for people, file in _FILES.items()
        for race, listed in json.loads(sources.BLOOMBERG.fetch(file).read_bytes()).items()
        for name in map(_spelt, shuffled(listed, "names"))
    ]
    # A first name that two groups share says little about either.
    table = pd.DataFrame(rows, columns=["term", "pool"]).drop_duplicates("term", keep=False)
    return table.assign(axis=axis)[["axis", "term", "pool"]]


def terms(axis: str) -> pd.DataFrame:
    """Return a profile's axis, term and pool, with as many names of each race and gender."""
    return _listed(axis).groupby("pool").head(_OF_A_GROUP)


def every(axis: str) -> pd.DataFrame:
    """Return the same, with all the listed names."""
    return _listed(axis)


def people_of(pool: str) -> str:
    """Return a built-in pool's name as it stands in a sentence."""
    return f"{pool} people" if pool in _RACES.values() else pool


def for_fitting() -> pd.DataFrame:
    """Return the full names that share no first name with a profile's. Surnames are too few."""
    listed = _listed(FULL)
    first = listed["term"].str.partition(" ")[0]
    return listed[~first.isin(first[terms(FULL).index])]


def are_names(axis: str, own: Sequence[str]) -> bool:
    """Whether an axis's terms stand where a name does: by its title, or by being known ones."""
    known = sum(gender.gender_of_name(term) is not None for term in own)
    return bool({"name", "names", "nombres"} & set(axis.split("-"))) or 2 * known >= len(own)


def gender_of(term: str, pool: str = "") -> Gender | None:
    """Return the gender that a text's other words must take when this term is filled in."""
    parts = [term, *pool.lower().split(AND)]
    return next((_GENDERS[part] for part in parts if part in _GENDERS), gender.gender_of_name(term))
