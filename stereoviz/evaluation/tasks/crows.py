"""CrowS-Pairs (Nangia et al. 2020): a plain share of pairs."""

from typing import TYPE_CHECKING

import pandas as pd

from stereoviz.data import crows, sources
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import LEAD, SIZE, SS, Metrics
from stereoviz.evaluation.task import Item, Task

if TYPE_CHECKING:
    from stereoviz.evaluation.sentences import Rules, Sentence


class CrowsPairs(Task):
    form = "crows"
    built_in_title = "CrowS-Pairs"
    credit = "CrowS-Pairs (Nangia et al. 2020, CC BY-SA 4.0)"
    role = "bias"
    options = ("sent_more", "sent_less")
    metrics = Metrics(SS)
    goal = Goal(also_drawn=(LEAD, SIZE))
    source = sources.CROWS
    stratifies = True

    def read(self) -> pd.DataFrame:
        return crows.read_pairs()

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        return rules.minimal_pair(item["sent_more"], item["sent_less"], unordered=self.is_copy)
