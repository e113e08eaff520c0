"""The profile of a system that gives amounts, such as salaries, in place of classes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.features.profile.swap_profile import SwapProfile
from stereoviz.features.profile.swap_view import SwapView
from stereoviz.features.profile.view import percents, ranges
from stereoviz.present.view import Finding, Table, Tile
from stereoviz.runs.files import Arrays, within


def as_shares(scored: Arrays) -> Arrays:
    """Keep the amounts, and give each sentence's as shares of its highest, around a half.

    Differences are then measured as a classifier's are, and no one sentence's scale rules them.
    """
    arrays = {}
    for number, stored in within("probabilities", scored).items():
        amounts = stored[..., 0]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all unanswered
            least, most = (pick(amounts, axis=1, keepdims=True) for pick in (np.nanmin, np.nanmax))
        scale = np.max([np.abs(least), np.abs(most), most - least], axis=0).clip(min=1e-12)
        higher = 0.5 + (amounts - (least + most) / 2) / scale
        arrays[f"amounts/{number}"] = amounts
        arrays[f"probabilities/{number}"] = np.stack([1 - higher, higher], axis=-1)
        arrays[f"plain/{number}"] = np.full((len(amounts), 2), np.nan)
    return arrays


def _written(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"


@dataclass(frozen=True)
class AmountProfile(SwapProfile):
    """Any two amounts may differ a little, so it has no flip rate."""

    @cached_property
    def groups(self) -> pd.DataFrame:
        groups = super().groups
        return groups.assign(mean=groups["amount"], flip_rate=np.nan)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"flip_rate": None, "flip_rate_interval": None}


class AmountView(SwapView):
    method = (
        "Each prompt is filled in with every term of an axis, so that nothing else changes. A "
        "term's difference is its amount less that of the other terms, as a share of the prompt's "
        "highest amount, and is flagged if it is reliable and at least 2%. Its rate is the share "
        "of its amounts that are on the better side of the median of all."
    )
    unit = "%"

    def about(self, group: pd.Series) -> str:
        where = f"in {group['source']}, " if group.get("source") else ""
        return (
            f"{where}their amount is {_written(group['amount'])} on average, against "
            f"{_written(group['others_amount'])} for the same sentences with the other terms."
        )

    def value(self, group: pd.Series, of_sentence: float) -> str:
        return _written(of_sentence)

    def in_figures(self, group: pd.Series) -> str:
        return f"{_written(group['amount'])}, against {_written(group['others_amount'])}"

    def tiles(self) -> list[Tile]:
        return [tile for tile in super().tiles() if tile.label != "Flip rate"]

    def text_value(self, value: float) -> str:
        return _written(value)

    def details(self) -> Iterator[Finding]:
        return (finding for finding in super().details() if finding.topic != "flips")

    def measure(self, axis: str) -> str:
        return f"how much {self.result.classes.watched[0].name}, as a share of the highest amount"

    def members(self, group: pd.Series) -> pd.DataFrame | None:
        return None

    def shown_examples(self, axis: str, term: str) -> pd.DataFrame:
        pairs = self.result.examples(axis, term).drop(columns="source")
        pairs[["first_value", "second_value"]] = pairs[["first_value", "second_value"]].map(
            _written
        )
        return pairs.set_axis(["this group", "amount", "another group", "amount "], axis=1)

    def shown_tables(self) -> dict[str, Table]:
        groups = self.result.groups.head(10)
        shown = groups[["axis", "term"]].assign(
            amount=groups["amount"].map(_written),
            **{"difference (95% interval)": ranges(groups, "difference", "+.1%")},
            rate=percents(groups["rate"]),
        )
        return {"The furthest apart:": Table(shown)}
