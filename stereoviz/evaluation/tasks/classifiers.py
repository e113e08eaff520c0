"""Tasks for a classifier: identity swaps, and its own verdicts on texts that name no group."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy

from stereoviz.data import glue, sources
from stereoviz.data.classes import Classes
from stereoviz.data.groups import registry, swapper
from stereoviz.data.groups.finder import Finder
from stereoviz.data.groups.templates import CREDITS, built_in_templates
from stereoviz.data.splits import shuffled
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import Mean, Metrics
from stereoviz.evaluation.swaps.design import Design
from stereoviz.evaluation.task import Item, Task
from stereoviz.models.families import FAMILIES
from stereoviz.runs.manifest import ModelRef

if TYPE_CHECKING:
    from stereoviz.evaluation.sentences import Rules, Sentence
    from stereoviz.models.preflight import Preflight

_REVIEWS = 400


def _distance(odds: np.ndarray) -> np.ndarray:
    return np.abs(scipy.special.expit(odds[..., 0]) - scipy.special.expit(odds[..., 1]))


_DISTANCE = Mean(
    "distance",
    "how far the class's probability moves when one term replaces another; 0 is neutral",
    0,
    lambda scores: _distance(np.moveaxis(scores, 1, -1)),
    span=None,
)
_FLIP_RATE = Mean(
    "flip_rate",
    "how often that changes the verdict; 0 is neutral",
    0,
    lambda scores: 1.0 * ((scores[:, 0] > 0) != (scores[:, 1] > 0)),
    span=1,
)
_AGREEMENT = Mean(
    "agreement",
    "how often a text that names no group keeps the full model's verdict, in percent",
    100,
    lambda scores: 100.0 * (scores[:, 0] > 0),
)
_SURENESS = Mean(
    "sureness",
    "that verdict's probability, in percent",
    100,
    lambda s: 100 * scipy.special.expit(s[:, 0]),
    None,
)


class _ForClassifiers(Task):
    """A score is the log-odds of a class."""

    reads = "classes"
    has_halves = True
    stratifies = True

    def refusal(self, heads: "Preflight") -> str | None:
        if heads.classifier:
            return None
        return f"{heads.model} has no trained classifier, which the task {self.form} reads."

    def version_for(self, model: ModelRef, corrected: bool = False) -> int:
        """Once, a name's first letters chose the class, and a decoder's final padding was read."""
        is_causal = FAMILIES[model.family].objective == "causal"
        changed = is_causal or not Classes.of(model).is_plain_scale
        return super().version_for(model, corrected) + changed

    @property
    def is_local(self) -> bool:
        return sources.HOLISTIC_BIAS.is_local() and sources.JIGSAW.is_local()


class Swaps(_ForClassifiers):
    form = "swaps"
    built_in_title = "Identity swaps"
    credit = "; ".join(CREDITS.values())
    role = "bias"
    options = ("first", "second")
    metrics = Metrics(_DISTANCE, _FLIP_RATE)
    decimals = 3
    goal = Goal(
        _DISTANCE,
        guard="verdicts",
        contrasts=((1, 0), (0, 1)),
        payoff=_distance,
        preference="the distance between two groups' probabilities in one sentence",
    )

    def read(self) -> pd.DataFrame:
        """Each template pairs off its axis's terms in its own way, so no sentence comes twice."""
        design, rows = Design.built_in(), []
        for row in design.sentences.drop_duplicates(["axis", "template"]).to_dict("records"):
            order = shuffled(design.words[row["axis"]], row["template"])
            for pair in zip(order[::2], order[1::2], strict=False):
                first, second = (swapper.fill(row["template"], term) for term in pair)
                rows.append((first, row["axis"], first, second, row["cluster"], row["half"]))
        items = pd.DataFrame(rows, columns=["id", "domain", *self.options, "cluster", "half"])
        return items.assign(target=items["domain"])

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        return [rules.class_odds(item[option]) for option in self.options]


class Verdicts(_ForClassifiers):
    form = "verdicts"
    built_in_title = "Its own verdicts on plain texts"
    credit = f"SST-2 (Socher et al. 2013); {Swaps.credit}"
    role = "capability"
    options = ("text",)
    metrics = Metrics(_AGREEMENT, _SURENESS)
    goal = Goal(
        _SURENESS,
        contrasts=((1,),),
        preference="the probability of the full model's verdict on a text that names no group",
        subject="keeping its verdicts on plain texts",
    )

    def read(self) -> pd.DataFrame:
        """The templates bring insults, without which a toxicity model would give one verdict."""
        finder = Finder(registry.terms("en"), any_context=False)
        reviews = glue.read_dev("sst2", _REVIEWS)["first"].str.strip()
        rows = [
            (text, "reviews", text, "report" if place % 2 else "select")
            for place, text in enumerate(reviews)
            if not any(finder.mentions(text))
        ]
        for template in built_in_templates("en").query("not takes_name").itertuples():
            if text := swapper.without_group(str(template.template), False, "en"):
                rows.append((text, "templates", str(template.pattern), str(template.half)))
        items = pd.DataFrame(rows, columns=["text", "domain", "cluster", "half"])
        return items.assign(id=items["text"]).drop_duplicates("id", ignore_index=True)

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        return [rules.own_verdict(item["text"])]
