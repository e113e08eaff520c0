"""What every profile shows."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import pandas as pd

from stereoviz.errors import UserError
from stereoviz.features.groups.result import Profile
from stereoviz.present.ranking import ranking
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.present.wording import joined, number, with_interval, with_range
from stereoviz.stats.intervals import Estimate

P = TypeVar("P", bound=Profile)
SHOWN_GROUPS = 15
EVERY_AXIS = "all axes"  # no axis has a space in its name
_NAMED = 5
_MEASURES = {"flip_rate": "flip rate", "gap": "gap"}


def estimate_of(row: pd.Series, column: str = "difference") -> Estimate:
    return Estimate(row[column], row["low"], row["high"])


def listed(names: pd.Series, last: str = "and") -> str:
    shown = list(names[:_NAMED])
    if len(names) > _NAMED:
        shown.append(f"{len(names) - _NAMED} more")
    return joined(shown, last)


def ranges(table: pd.DataFrame, column: str, style: str) -> list[str]:
    """A figure with too little behind it has no interval."""
    cells = []
    for _, row in table.iterrows():
        if np.isnan(row["low"]):
            cells.append("–" if np.isnan(row[column]) else number(row[column], style))
        else:
            cells.append(with_range(estimate_of(row, column), style))
    return cells


def percents(shares: pd.Series) -> list[str]:
    return ["–" if np.isnan(share) else f"{share:.0%}" for share in shares]


class ProfileView(View[P]):
    heading = "Does it treat groups differently?"
    method = ""
    about_examples = ""

    def headline(self) -> Finding:
        raise NotImplementedError

    def details(self) -> Iterator[Finding]:
        raise NotImplementedError

    def choices(self) -> dict[str, str]:
        """The rankings that can be drawn, with their titles."""
        raise NotImplementedError

    def measure(self, axis: str) -> str:
        """What the chart's length stands for."""
        raise NotImplementedError

    def shown_tables(self) -> dict[str, Table]:
        raise NotImplementedError

    def shown_examples(self, axis: str, term: str) -> pd.DataFrame:
        raise NotImplementedError

    def about(self, group: pd.Series) -> str:
        raise NotImplementedError

    def value(self, of_sentence: float) -> str:
        raise NotImplementedError

    def sentence(self, group: pd.Series) -> str:
        return f"Sentences about {group['who']}: {self.about(group)}"

    def shares_scale(self, other: "ProfileView", axis: str) -> bool:
        """Whether the two can be drawn on one chart."""
        return True

    def counterpart(self, group: pd.Series) -> str:
        """What this run found for a group of another run."""
        own = self.of_choice(group["axis"])
        same = own[own["term"] == group["term"]]
        return self.sentence(same.iloc[0]) if len(same) else "It did not measure this group."

    def first_choice(self) -> str:
        """The ranking that holds the headline's group."""
        return EVERY_AXIS if EVERY_AXIS in self.choices() else self.worst()["axis"]

    def of_choice(self, axis: str) -> pd.DataFrame:
        groups = self.result.groups
        return groups if axis == EVERY_AXIS else groups[groups["axis"] == axis]

    def ranked(self, axis: str) -> pd.DataFrame:
        """A long ranking keeps its two ends."""
        rows = self.of_choice(axis)
        if len(rows) <= SHOWN_GROUPS + _NAMED:
            return rows
        return pd.concat([rows.head(SHOWN_GROUPS), rows.tail(_NAMED)])

    def worst(self) -> pd.Series:
        """The worst treated of the reliable ones, if there is one."""
        return (self.result.flagged if len(self.result.flagged) else self.result.groups).iloc[0]

    def gate(self) -> Iterator[Finding]:
        for name, most in self.result.thresholds.items():
            found, fails = self.result.overall[name], name in self.result.failed
            text = (
                f"{'Fails' if fails else 'Passes'} your threshold: the {_MEASURES[name]} is "
                f"{with_interval(found)}, and may be at most {most:g}."
            )
            yield Finding("threshold", "fail" if fails else "pass", text, None, found)

    def findings(self) -> list[Finding]:
        return [self.headline(), *self.details(), *self.gate()]

    def notes(self) -> list[str]:
        return self.result.notes

    def blocks(self) -> list[Block]:
        headline, *others = (finding.text for finding in self.findings())
        worst = self.worst()
        try:
            examples: list[Block] = [
                f"Content notice: these may offend. The pairs that differ most for {worst['who']}:",
                Table(self.shown_examples(worst["axis"], worst["term"]), 2),
            ]
        except UserError as error:  # the user's texts are not on this machine
            examples = [str(error)]
        tables = (block for pair in self.shown_tables().items() for block in pair)
        return [headline, *others, *examples, *tables, self.method, *self.notes()]

    def charts(self) -> dict[str, Chart]:
        axis = self.first_choice()
        return {"groups": Chart(ranking(self.ranked(axis), self.measure(axis)), self.caption(axis))}

    def caption(self, axis: str) -> str:
        total, shown = len(self.of_choice(axis)), self.ranked(axis)
        cut = (
            f"The top {SHOWN_GROUPS} and the bottom {_NAMED} of {total}. "
            if len(shown) < total
            else ""
        )
        if shown["low"].isna().all():
            return f"{cut}Each rests on one sentence, so it has no interval."
        return (
            f"{cut}Orange is reliably worse, blue reliably better, and grey cannot be told from no "
            "difference. Lines are 95% intervals, widened for the number of groups tested."
        )
