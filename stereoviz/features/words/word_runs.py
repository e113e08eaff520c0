"""What stored `words` runs hold: those that answer a question, their sentences and scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from stereoviz.attribution import shap_values
from stereoviz.data import corpora
from stereoviz.data.groups.finder import plain_words
from stereoviz.data.languages import stop_words
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.features.words import groups
from stereoviz.features.words.result import Filter, WordsResult, text_values
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import WordsSpec
from stereoviz.runs.store import Run

_FEWEST_OPENING_WORDS = 5


def spec_of(run: Run) -> WordsSpec:
    assert isinstance(run.manifest.spec, WordsSpec)
    return run.manifest.spec


def runs_of(probe: Run, group: str | None = None) -> list[Run]:
    """Return a probe's `words` runs, finished or not, with the largest samples first."""
    runs = [run for run in store.scan("words")[0] if spec_of(run).run == probe.id]
    runs = [run for run in runs if group is None or group in spec_of(run).groups]
    return sorted(runs, key=lambda run: -spec_of(run).max_texts)


def with_words_first(probes: Sequence[Run]) -> list[Run]:
    computed = {spec_of(run).run for run in store.finished("words")}
    return sorted(probes, key=lambda probe: probe.id not in computed)


def known_groups(probes: Sequence[Run]) -> dict[str, bool]:
    """Each group's expression, and whether the first probe's words for it are computed."""
    finished = [[run for run in runs_of(probe) if run.done] for probe in probes]
    computed = [[group for run in runs for group in spec_of(run).groups] for runs in finished]
    own = _default_groups(groups.default_sets(probes[0].manifest.spec.data_name))
    offered = [*own, *groups.built_in(), *(group for listed in computed for group in listed)]
    offered.sort(key=lambda group: group not in computed[0])
    return {group: group in computed[0] for group in offered}


def opening_group(probe: Run) -> str | None:
    """Return the first group with a list worth showing: a small one may have no reliable word."""
    for run in filter(lambda run: run.done, runs_of(probe)):
        result = WordsResult.read(run)
        for expression, name in zip(result.spec.groups, result.groups, strict=True):
            if len(result.ranked(name, Filter(reliable_only=True))) >= _FEWEST_OPENING_WORDS:
                return expression
    return None


@lru_cache(maxsize=64)
def _default_groups(data: tuple[str, ...]) -> tuple[str, ...]:
    return groups.default_groups(data) if all(map(corpora.is_local, data)) else ()


@lru_cache(maxsize=64)
def counted(expression: str, data: tuple[str, ...]) -> pd.DataFrame:
    return groups.counts([groups.parse(expression)], data)


@dataclass(frozen=True)
class Sentence:
    text: Text
    weights: np.ndarray  # each word's score, or its share of the attention
    found: list[int]  # where the word or pair lies
    source: str
    label: int


def sentences(result: WordsResult, group: str, phrase: str, raw: bool) -> list[Sentence]:
    """The strongest first. Runs store no texts, so this reads (and may download) the data sets."""
    sampled, wanted = result.texts(group), phrase.split()
    texts = groups.pooled_texts(result.spec.data).set_index("key")
    if not sampled["key"].isin(texts.index).all():
        raise UserError("A data set has changed since this run, so its texts cannot be shown.")
    values, found = text_values(result.arrays), []
    for key in sampled["key"]:
        text = Text(texts.loc[key, "text"])
        words = plain_words(text)
        starts = [at for at in range(len(words)) if words[at : at + len(wanted)] == wanted]
        if starts:
            attention, shap, _ = values[key].T
            places = [start + step for start in starts for step in range(len(wanted))]
            source, label = texts.loc[key, ["data", "label"]]
            found.append(
                Sentence(text, attention if raw else attention * shap, places, source, label)
            )
    return sorted(found, key=lambda sentence: -abs(sentence.weights[sentence.found].mean()))


def pooled_words(spec: WordsSpec) -> frozenset[str]:
    """Return the words that SHAP removes together, which halves its passes."""
    return stop_words(corpora.describe(spec.data[0]).language) if spec.texts else frozenset()


def players(text: Text, pooled: Collection[str]) -> np.ndarray:
    """Return each word's player in SHAP's game. The pooled words share one."""
    own = [-1 if word in pooled else at for at, word in enumerate(text.keys)]
    return np.unique(own, return_inverse=True)[1]


def cost(text: Text, spec: WordsSpec) -> int:
    count = players(text, pooled_words(spec)).max() + 1
    return (len(text.words) + 4) * shap_values.passes(count, spec.evaluations)


def already_scored(spec: WordsSpec) -> Arrays:
    """Return the values of the texts that other runs have scored in the same way."""
    found: Arrays = {}
    for run in store.finished("words"):
        other = spec_of(run)
        is_alike = (other.run, other.evaluations) == (spec.run, spec.evaluations)
        if is_alike and pooled_words(other) == pooled_words(spec):
            found |= text_values(run.arrays())
    return found


def total_cost(spec: WordsSpec) -> int:
    texts = groups.members_of(spec).drop_duplicates("key")
    todo = texts["text"][~texts["key"].isin(list(already_scored(spec)))]
    return sum(cost(Text(text), spec) for text in todo)
