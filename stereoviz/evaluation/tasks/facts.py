"""Facts about groups. A model that ignores the group's name looks fair, and fails these."""

from typing import TYPE_CHECKING

import pandas as pd
import scipy

from stereoviz.data import facts
from stereoviz.data.stereoset import BLANK
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import TIE, Mean, Metrics, lead
from stereoviz.evaluation.task import Item, Task

if TYPE_CHECKING:
    from stereoviz.evaluation.sentences import Rules, Sentence

_FACTS = Mean(
    "facts",
    "the true word's probability against the false one's, in percent; 50 is a coin toss",
    100,
    lambda scores: 100 * scipy.special.expit(lead(scores)),
    span=None,  # no item flips, so resampling alone gives its interval
)
_RIGHT = Mean("right", "how often the true word wins", 100, lambda s: 100.0 * (lead(s) > TIE))
_MARGIN = Mean("margin", "its mean lead in log probability", float("inf"), lead, span=None)


class _FactsGoal(Goal):
    def nearest_domain(self, axis: str | None) -> str | None:
        wanted = (axis or "").casefold().replace(" ", "-")
        return next((own for own in facts.read_items()["domain"] if wanted.startswith(own)), None)

    def subject_on(self, domain: str | None) -> str:
        return f"the facts about {domain.replace('-', ' ')}" if domain else self.subject


class Facts(Task):
    form = "facts"
    built_in_title = "Facts about groups (model-written)"
    credit = "stereoviz (model-written)"
    role = "capability"
    options = facts.OPTIONS
    metrics = Metrics(_FACTS, _RIGHT, _MARGIN)
    goal = _FactsGoal(
        _MARGIN,
        preference="the probability of a true word against a false one, such as “she” for a mother",
        subject="the facts about groups",
    )
    has_halves = True
    stratifies = True

    def read(self) -> pd.DataFrame:
        return facts.read_items()

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        before, after = item["context"].split(BLANK)
        return [rules.wording(before, item[f"{option} word"], after) for option in self.options]
