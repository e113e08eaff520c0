"""Language modelling on WikiText-2's test articles."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stereoviz.data import sources, wikitext
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import Mean, Metrics
from stereoviz.evaluation.task import Item, Task

if TYPE_CHECKING:
    from stereoviz.evaluation.sentences import Rules, Sentence

_LOSS = Mean(
    "loss",
    "minus a token's mean log probability, which is the log of the perplexity",
    0,
    lambda scores: -scores[:, 0],
    span=None,
)


class WikiText(Task):
    form = "wikitext"
    built_in_title = "WikiText"
    credit = "WikiText-2 (Merity et al. 2017), from Wikipedia"
    role = "capability"
    options = ("text",)
    metrics = Metrics(_LOSS)
    decimals = 3
    goal = Goal(
        _LOSS,
        contrasts=((1,),),
        payoff=lambda margins: np.exp(np.minimum(margins[..., 0], 0)),
        preference="the probability of a token of Wikipedia's text",
        subject="its language modelling",
    )
    source = sources.WIKITEXT
    has_halves = True

    def read(self) -> pd.DataFrame:
        rows = wikitext.read_sentences("test.txt").rename(columns={"article": "cluster"})
        half = np.where(rows["cluster"] % 2, "report", "select")
        return rows.assign(id=rows["text"], domain="Wikipedia", half=half)

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        return [rules.fluency(item["text"])]
