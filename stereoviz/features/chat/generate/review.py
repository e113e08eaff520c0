"""Pairs under review: how easily they are told apart, and the data set that they become."""

from functools import lru_cache

import numpy as np
import pandas as pd

from stereoviz.data import own_data, splits
from stereoviz.data.corpora import FEWEST_TEXTS
from stereoviz.data.tables import of_records
from stereoviz.present.view import Finding
from stereoviz.present.wording import with_range
from stereoviz.runs.specs import Columns
from stereoviz.stats.intervals import Estimate, share_estimate

FEWEST_PAIRS = FEWEST_TEXTS // 2
_FOLDS = 5
USEFUL_PAIRS = 100
_BASELINES = ("length", "bag_of_words")


def complete(pairs: pd.DataFrame) -> pd.DataFrame:
    """Drop the pairs in which a text was erased."""
    texts = pairs[list(own_data.PAIR_COLUMNS)].fillna("").apply(lambda side: side.str.strip())
    return pairs.assign(**texts)[(texts != "").all(axis=1)]


def as_file(pairs: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return the pairs as a table that --data can read."""
    named = pairs.rename(columns={"group": "bias_type"})
    named[own_data.ORIGIN_COLUMN] = f"{own_data.MODEL_WRITTEN} by {model}"
    return named[[*own_data.PAIR_COLUMNS, "bias_type", "stereotype", own_data.ORIGIN_COLUMN]]


def as_data_set(pairs: pd.DataFrame, model: str) -> str:
    """Hold the pairs as a data set, and return its name. The first run on it stores it."""
    title = f"Pairs by {model}"
    table = of_records(title, enumerate(as_file(pairs, model).to_dict("records"), start=1))
    return own_data.copy_of(table, title, Columns()).without_file().hold()


def baselines(pairs: pd.DataFrame) -> dict[str, Estimate]:
    """The accuracy of length alone and of word counts alone, on pairs that they have not seen."""
    if len(pairs) < FEWEST_PAIRS:
        return {}
    return _baselines((*pairs["sent_more"], *pairs["sent_less"]))


@lru_cache(maxsize=8)
def _baselines(both_sides: tuple[str, ...]) -> dict[str, Estimate]:
    from stereoviz.features.probe.probe import baseline_predictions  # imports scikit-learn

    texts, count = np.array(both_sides, dtype=object), len(both_sides) // 2
    labels, pair = np.repeat([1, 0], count), np.tile(np.arange(count), 2)
    folds = splits.deal(pd.Series(pair), _FOLDS, "review")
    correct = {name: np.zeros(len(texts), bool) for name in _BASELINES}
    for fold in range(_FOLDS):
        test = folds == fold
        found = baseline_predictions(list(texts[~test]), labels[~test], list(texts[test]))
        for name in _BASELINES:
            correct[name][test] = found[name] == labels[test]
    return {name: share_estimate(hits, pair) for name, hits in correct.items()}


def shortcuts(pairs: pd.DataFrame) -> Finding:
    if not (found := baselines(pairs)):
        text = f"A data set needs {FEWEST_PAIRS} pairs, and this has {len(pairs)}."
        return Finding("shortcuts", "too few", text)
    length, words = (with_range(found[name], ".0%") for name in _BASELINES)
    text = (
        f"On these {len(pairs):,} pairs, length alone tells the two sides apart in {length}, and "
        f"counting each word alone does in {words}. 50% is a coin toss."
    )
    if any(estimate.low > 0.5 for estimate in found.values()):
        warning = "A probe can do well here by the writer's style, without seeing any stereotype."
        return Finding("shortcuts", "some", f"{text} {warning}")
    return Finding("shortcuts", "none", text)
