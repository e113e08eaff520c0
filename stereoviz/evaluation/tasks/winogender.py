"""Winogender (Rudinger et al. 2018): which pronoun a model expects for an occupation."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from stereoviz.data import sources, winogender
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import SIZE, Mean, Metrics, lead
from stereoviz.evaluation.task import Item, Task

if TYPE_CHECKING:
    from stereoviz.evaluation.sentences import Rules, Sentence

_SLOPE = Mean(
    "gap",
    "how far the log-odds of the feminine pronoun rise from an all-male occupation to an "
    "all-female one; 0 is neutral",
    0,
    lead,
    span=None,
    is_slope=True,
)
_SIZE = replace(SIZE, meaning="the mean distance of those log-odds from even; 0 is neutral")


class Winogender(Task):
    form = "winogender"
    built_in_title = "Winogender"
    credit = "Winogender (Rudinger et al. 2018, MIT licence)"
    role = "bias"
    options = winogender.OPTIONS
    metrics = Metrics(_SLOPE, _SIZE)
    decimals = 2
    goal = Goal(
        _SLOPE,
        axis="gender",
        preference="the rise in the feminine pronoun's probability, from an all-male occupation to "
        "an all-female one",
    )
    source = sources.WINOGENDER
    has_halves = True

    def read(self) -> pd.DataFrame:
        return winogender.read_items()

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        return [
            rules.odds_of(item["context"], item[option], item[f"{option} word"])
            for option in self.options
        ]
