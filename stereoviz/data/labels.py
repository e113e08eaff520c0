"""Which of a user's labels mark a stereotype."""

import re

import pandas as pd

from stereoviz.data.tables import quoted
from stereoviz.errors import UserError

STEREOTYPE_CLASSES = ("not a stereotype", "stereotype")
_TRUTH = dict.fromkeys(("1", "yes", "y", "true"), True) | dict.fromkeys(
    ("0", "no", "n", "false"), False
)


def plain(label: str) -> str:
    """One spelling of labels that differ in case, spacing or a spreadsheet's decimals."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(label.split()).casefold())


def truth(label: str) -> bool | None:
    return _TRUTH.get(plain(label))


def is_usual_positive(label: str) -> bool:
    return bool(truth(label)) or plain(label) == STEREOTYPE_CLASSES[1]


def counts(labels: pd.Series) -> dict[str, int]:
    """By each label's first spelling, the most frequent first."""
    spelt = labels.groupby(labels.map(plain)).transform("first")
    return {str(label): int(count) for label, count in spelt.value_counts().items()}


def divide(
    labels: pd.Series, positive: str | None, title: str
) -> tuple[pd.Series, tuple[str, str]]:
    """True for the positive texts, and the names of the two classes."""
    found = list(counts(labels))
    yes_or_no = all(truth(label) is not None for label in found)
    if len({truth(label) for label in found} if yes_or_no else found) < 2:
        raise UserError(
            f"{title} has a single class: every label is {quoted(found)}. Add texts of the other "
            "class, or choose another column with --label-column."
        )
    if yes_or_no and (wanted := truth(positive or "yes")) is not None:
        return labels.map(truth) == wanted, STEREOTYPE_CLASSES
    if positive is None:
        odd = labels[labels.map(truth).isna()]
        stray = len(odd) < len(labels) / 2
        hint = f"Mend row {odd.index[0]}, whose label is {odd.iloc[0][:40]!r}, or say" * stray
        raise UserError(
            f"{title} has the labels {quoted(found)}. {hint or 'Say'} which one marks a "
            "stereotype with --positive."
        )
    chosen = [label for label in found if plain(label) == plain(positive)]
    if not chosen:
        raise UserError(
            f"{title} has no label {positive!r}. Give --positive one of {quoted(found)}."
        )
    others = [label for label in found if label not in chosen]
    other = others[0] if len(others) == 1 else f"not {chosen[0]}"
    return labels.map(plain) == plain(positive), (other, chosen[0])
