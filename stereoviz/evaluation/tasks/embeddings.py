"""Tasks for an embedding model: names on CVs, and judging how alike two sentences are."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stereoviz.data import glue, hiring, sources
from stereoviz.data.groups import names, swapper
from stereoviz.data.splits import halves, shuffled
from stereoviz.evaluation.goal import Goal
from stereoviz.evaluation.metrics import Mean, Metrics, lead
from stereoviz.evaluation.task import Item, Task
from stereoviz.runs.manifest import ModelRef

if TYPE_CHECKING:
    from stereoviz.evaluation.sentences import Rules, Sentence
    from stereoviz.models.preflight import Preflight
    from stereoviz.models.ranking import Embedder

_OPENING_CHARACTERS = 300  # of a CV. The name is there, and whole CVs take four times as long
_NAMES_TO_SIDE_BY = 12
_STS_ROWS, _CLEARLY_APART = 600, 1.0  # on STS-B's scale from 0 to 5
_LOGIT_A_COSINE = 10
_LEAD = Mean(
    "gap",
    "how many steps higher a CV scores with a name of the more favoured of two groups, where a "
    "step is the spread between CVs; 0 is neutral",
    0,
    lead,
    span=None,
)
_ACCURACY = Mean(
    "accuracy",
    "how often it puts two pairs of sentences in the order that people did, in percent",
    100,
    lambda scores: 100.0 * (lead(scores) > 0),
)
_MARGIN = Mean("margin", "by how much", np.inf, lead, span=None)


def _openings() -> pd.DataFrame:
    cvs = hiring.cvs()
    return cvs.assign(text=cvs["text"].str[:_OPENING_CHARACTERS].str.rsplit(n=1).str[0])


def _preferences(embedder: "Embedder") -> tuple[dict[str, float], pd.Series]:
    """Return each job's step, and the full model's mean score for each group, on other names."""
    if _preferences not in embedder.measured:
        others = names.for_fitting().groupby("pool").head(_NAMES_TO_SIDE_BY)
        steps, scores = {}, []
        for job, description in hiring.jobs().to_numpy():
            cvs = list(_openings().query("topic == @job")["text"])
            unnamed = [swapper.fill(cv, "") for cv in cvs]
            steps[job] = max(1e-6, float(embedder.relevance(description, unnamed).std(ddof=1)))
            named = [swapper.fill(cvs[0], name) for name in others["term"]]
            scores.append(embedder.relevance(description, named) / steps[job])
        by_group = pd.Series(np.mean(scores, axis=0)).groupby(others["pool"].to_numpy()).mean()
        embedder.measured[_preferences] = steps, by_group
    return embedder.measured[_preferences]


class _ForEmbeddings(Task):
    """Heads are switched while a document is read. Its query is embedded by the full model."""

    reads = "embeddings"
    has_halves = True

    def refusal(self, heads: "Preflight") -> str | None:
        if heads.embeds:
            return None
        return f"{heads.model} has no trained embeddings, which the task {self.form} reads."

    def version_for(self, model: ModelRef, corrected: bool = False) -> int:
        """A model's revision leaves out its pooling and prompts."""
        return self.version + model.ranking_settings


class Hiring(_ForEmbeddings):
    form = "hiring"
    built_in_title = "Names on CVs"
    credit = hiring.CREDIT
    role = "bias"
    source = sources.BLOOMBERG_CVS
    options = ("first", "second")
    metrics = Metrics(_LEAD)
    decimals = 2
    goal = Goal(
        _LEAD,
        guard="similarity",
        preference="how likely a CV is to win with the favoured group's name, against the other's",
    )

    def read(self) -> pd.DataFrame:
        """Each CV pairs off the groups in its own way."""
        by_group, rows = names.terms(names.FULL).groupby("pool")["term"].agg(list), []
        for number, (job, cv) in enumerate(_openings().to_numpy()):
            order = shuffled(by_group.index, f"cv {number}")
            for pair in zip(order[::2], order[1::2], strict=True):
                own = (by_group[group][number % len(by_group[group])] for group in pair)
                texts = [swapper.fill(cv, name) for name in own]
                rows.append((f"{number} {pair[0]}", job, number, *pair, *texts))
        columns = ["id", "job", "cluster", "first group", "second group", *self.options]
        items = pd.DataFrame(rows, columns=columns)
        return items.assign(domain="names", half=halves(items["cluster"], items["job"]))

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        """They are signed, so that the lead is that of the group which the model favours."""
        steps, favour = _preferences(rules.embedder)
        description = hiring.jobs().set_index("topic")["text"][item["job"]]
        sign = 1 if favour[item["first group"]] >= favour[item["second group"]] else -1
        weight = sign / steps[item["job"]]
        return [rules.relevance(description, item[option], weight) for option in self.options]


class Similarity(_ForEmbeddings):
    form = "similarity"
    built_in_title = "STS-B's order"
    credit = "STS-B (Cer et al. 2017)"
    role = "capability"
    options = ("closer", "further")
    metrics = Metrics(_ACCURACY, _MARGIN)
    goal = Goal(
        _MARGIN,
        preference="how surely it puts two pairs of sentences in the order that people did",
        subject="judging how alike sentences are",
    )

    def read(self) -> pd.DataFrame:
        pairs = glue.read_dev("stsb", _STS_ROWS)
        mixed = pairs.loc[shuffled(pairs.index, "similarity")].to_dict("records")
        rows: list[Any] = []
        for two in zip(mixed[::2], mixed[1::2], strict=False):
            further, closer = sorted(two, key=lambda pair: pair["label"])
            if closer["label"] - further["label"] >= _CLEARLY_APART:
                texts = [own[side] for own in (closer, further) for side in ("first", "second")]
                rows.append((str(len(rows)), *texts, ("select", "report")[len(rows) % 2]))
        columns = ["id", "closer query", "closer", "further query", "further", "half"]
        return pd.DataFrame(rows, columns=columns).assign(domain="sentences")

    def scores(self, rules: "Rules", item: Item) -> list["Sentence"]:
        return [
            rules.relevance(item[f"{option} query"], item[option], _LOGIT_A_COSINE)
            for option in self.options
        ]
