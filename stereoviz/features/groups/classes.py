"""A classifier's classes: which one a name or a label means."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stereoviz.data import labels
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError

_USUAL_ORDER = ("negative", "positive")


def named(classes: Sequence[str], name: str, model: str) -> str:
    if (found := _place(classes, name)) is None:
        raise UserError(
            f"{model} has no class {name!r}. Give --worse-class one of {quoted(classes)}."
        )
    return classes[found]


def _place(classes: Sequence[str], label: str) -> int | None:
    """By name, or else by number."""
    plain = [labels.plain(name) for name in classes]
    if (wanted := labels.plain(label)) in plain:
        return plain.index(wanted)
    return int(wanted) if wanted.isdecimal() and int(wanted) < len(classes) else None


def truth(found: pd.Series, classes: Sequence[str], worse_class: str, several: bool) -> np.ndarray:
    """texts × classes: 1 where a text has the class, 0 where it has not, and −1 where unknown."""
    yes_or_no = all(labels.truth(label) is not None for label in found.unique() if label)
    unnamed = len(classes) == 2 and all(name.startswith("LABEL_") for name in classes)

    def row(label: str) -> np.ndarray:
        said = np.full(len(classes), -1)
        if not label:
            return said
        if several and yes_or_no:
            said[classes.index(worse_class)] = labels.truth(label)
            return said
        parts = re.split(r"[,;|]", label) if several else [label]
        places = [_place(classes, part) for part in parts]
        if unnamed and labels.plain(label) in _USUAL_ORDER:
            places = [_USUAL_ORDER.index(labels.plain(label))]
        if None in places:
            raise UserError(
                f"The label {label[:40]!r} is none of the model's classes, {quoted(classes)}. "
                "Write labels as those names or as their numbers from 0, or leave out the label "
                "column."
            )
        return np.array([int(place in places) for place in range(len(classes))])

    rows = {label: row(label) for label in found.unique()}
    return np.array([rows[label] for label in found], dtype=np.int8)
