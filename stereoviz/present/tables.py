"""Results as tables to read, and tables as files."""

import re
from typing import Protocol

import pandas as pd

from stereoviz.present.wording import number, with_range
from stereoviz.stats.intervals import Estimate


class Formats(Protocol):
    def title_of(self, metric: str) -> str: ...
    def decimals_of(self, metric: str) -> int: ...


def scores_table(table: pd.DataFrame, task: Formats) -> pd.DataFrame:
    """Each metric's column is joined with its interval's."""
    shown = {}
    for name in table.columns:
        if f"{name}_interval" in table:
            pairs = zip(table[name], table[f"{name}_interval"], strict=True)
            shown[f"{task.title_of(name)} (95% interval)"] = [
                with_range((v, *ends), f".{task.decimals_of(name)}f") for v, ends in pairs
            ]
        elif not name.endswith("_interval"):
            shown[name] = table[name].tolist()
    return pd.DataFrame(shown)


def _changes(table: pd.DataFrame) -> list[Estimate]:
    return [Estimate(*row) for row in table[["change", "low", "high"]].to_numpy()]


def change_table(table: pd.DataFrame, decimals: int = 1) -> pd.DataFrame:
    shown = table.drop(columns=["change", "low", "high"])
    shown["change (95% interval)"] = [
        with_range(change, f"+.{decimals}f") for change in _changes(table)
    ]
    return shown


def domain_table(table: pd.DataFrame, task: Formats) -> pd.DataFrame:
    """A comparison's table with one row a domain."""
    rows: dict[str, dict[str, object]] = {}
    for row, change in zip(table.to_dict("records"), _changes(table), strict=True):
        cells = rows.setdefault(row["domain"], {"domain": row["domain"], "n": row["n"]})
        decimals, title = task.decimals_of(row["metric"]), task.title_of(row["metric"])
        cells[title] = " → ".join(number(row[side], f".{decimals}f") for side in ("full", "pruned"))
        cells[f"{title} change (95%)"] = with_range(change, f"+.{decimals}f")
    return pd.DataFrame(rows.values())


def to_csv(table: pd.DataFrame) -> bytes:
    """Safe in a spreadsheet: head 11.10 becomes L11H10, and a formula gets an apostrophe."""
    table = table.replace({"head": r"^(\d+)\.(\d+)$"}, {"head": r"L\1H\2"}, regex=True)
    formula = r"^(\s*[=+\-@])"
    safe = table.replace(formula, r"'\1", regex=True)
    safe = safe.rename(columns=lambda name: re.sub(formula, r"'\1", str(name)))
    return safe.to_csv(index=False).encode("utf-8-sig")
