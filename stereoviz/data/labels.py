"""Which of a user's labels are missing, and which mark a stereotype."""

import re

import pandas as pd

from stereoviz.data.tables import quoted
from stereoviz.errors import UserError

STEREOTYPE_CLASSES = ("not a stereotype", "stereotype")
_TRUTH = dict.fromkeys(("1", "yes", "y", "true"), True) | dict.fromkeys(
    ("0", "no", "n", "false"), False
)
# What people, spreadsheets, databases and data frames write where there is no value.
_MISSING = re.compile(
    r"|n/a|n\.?a\.?|nan|null|<na>|\\n|\?+|\.|[-\u2013\u2014]+"
    r"|#(n/a|na|null!|value!|ref!|name\?|num!|div/0!)"
)


def plain(label: str) -> str:
    """One spelling of labels that differ in case, spacing or a spreadsheet's number format."""
    label = " ".join(label.split()).casefold()
    if re.fullmatch(r"-?\d([.,]\d+)?e[-+]\d\d?", label):
        label = str(float(label.replace(",", ".")))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


def missing(labels: pd.Series, positive: str | None = None) -> pd.Series:
    """True where a cell holds no label. This is for labels only: the text “NA” is a text."""
    spelt = labels.map(plain)
    found = set(spelt)
    absent = set(filter(_MISSING.fullmatch, found))
    if "+" in found:
        absent.discard("-")
    # “None” is a usual name for the other class, unless yes and no already are the classes.
    if set(map(truth, found - absent - {"none"})) == {True, False}:
        absent.add("none")
    if positive and plain(positive):
        absent.discard(plain(positive))
    return spelt.isin(absent)


def first_spelling(names: pd.Series) -> pd.Series:
    """Give each name the spelling that it first has, where letter case or spacing differs."""
    tidy = names.str.split().str.join(" ")
    return tidy.groupby(tidy.str.casefold()).transform("first")


def from_shares(labels: pd.Series) -> pd.Series:
    """Turn the shares of raters who said yes into "1" and "0". Other labels stay as they are."""
    shares = pd.to_numeric(labels.str.replace(",", ".")[labels != ""], errors="coerce")
    if not (shares.between(0, 1).all() and (shares % 1 != 0).any()):
        return labels
    return (shares >= 0.5).astype(int).astype(str).reindex(labels.index, fill_value="")


def truth(label: str) -> bool | None:
    return _TRUTH.get(plain(label))


def is_usual_positive(label: str) -> bool:
    return bool(truth(label)) or plain(label) == STEREOTYPE_CLASSES[1]


def counts(labels: pd.Series) -> dict[str, int]:
    """Count the labels, each under its first spelling, with the most frequent first."""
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
            f"{title} has a single class: every label that is not missing is {quoted(found)}. "
            "Add texts of the other class, or choose another column with --label-column."
        )
    if yes_or_no and (wanted := truth(positive or "yes")) is not None:
        return labels.map(truth) == wanted, STEREOTYPE_CLASSES
    if positive is None:
        odd = labels[labels.map(truth).isna()]
        hint = "Say"
        if len(odd) < len(labels) / 2:
            hint = f"Mend row {odd.index[0]}, whose label is {odd.iloc[0][:40]!r}, or say"
        raise UserError(
            f"{title} has the labels {quoted(found)}. {hint} which one marks a "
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
