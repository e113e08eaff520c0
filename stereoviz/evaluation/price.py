"""What a change costs a language model: perplexity on plain text, and facts about groups."""

from typing import cast

import numpy as np

from stereoviz.evaluation import metrics, scorecard
from stereoviz.evaluation.scorecard import Row
from stereoviz.evaluation.sheets import Comparison
from stereoviz.stats import bootstrap
from stereoviz.stats.bootstrap import Outcome
from stereoviz.stats.intervals import Estimate

TEXT, FACTS = TASKS = "wikitext", "facts"
# A choice is made on few, since every candidate is scored.
SENTENCES = {"select": 40, "report": 200}
# Past this perplexity a model cannot predict plain text, as after some instruction tuning. Damage
# then lowers its perplexity as readily as it raises it.
UNFLUENT = 300


def perplexity_guard(text: Comparison, most_percent: float, name: str = "perplexity") -> Row:
    task, _, count, loss, rise = scorecard.figures(TEXT, text, "loss")
    before = np.exp(loss)
    change = Estimate(*(before * np.expm1(rise)).tolist())
    figures = task, name, count, before, change, before * most_percent / 100
    rows = [scorecard.guard(*figures, sign) for sign in ((-1, 1) if before > UNFLUENT else (-1,))]
    outcome = bootstrap.worst(cast(Outcome, row.outcome) for row in rows)
    return max(rows, key=lambda row: row.used)._replace(outcome=outcome)


def facts_guard(facts: Comparison, most_percent: float) -> Row:
    """Of those that the model had right. A fact that it newly gets right makes up for none."""
    known = metrics.lead(facts.full) > metrics.TIE
    lost, clusters = metrics.lead(facts.pruned)[known] <= metrics.TIE, facts.sheet.clusters[known]
    change = Estimate(0, -1, 0)
    if known.any():
        value, low, high = bootstrap.paired_change(
            -bootstrap.mean(lost.astype(float), bootstrap.counts(clusters)), clusters, 1
        )
        change = Estimate(value, low, min(0.0, high))
    return scorecard.guard(FACTS, "share kept", int(known.sum()), 1, change, most_percent / 100)
