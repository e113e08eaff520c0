"""The `words` run: SHAP-adjusted attention in each group's texts (Ma et al. 2023, section 7)."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from stereoviz.attribution import shap_values
from stereoviz.attribution.reader import Reader
from stereoviz.data import corpora
from stereoviz.data.groups.finder import plain_words
from stereoviz.data.languages import stop_words
from stereoviz.data.words import Text
from stereoviz.features.probe.game import probe_reader
from stereoviz.features.words import groups
from stereoviz.features.words.result import FEWEST_ITEMS
from stereoviz.features.words.word_runs import already_scored, cost, players, pooled_words
from stereoviz.models.gated import GatedModel
from stereoviz.present.wording import counted
from stereoviz.runs import store
from stereoviz.runs.files import Arrays, pack_table
from stereoviz.runs.specs import WordsSpec
from stereoviz.runs.workspace import Workspace

_TEXTS_PER_SHARD = 5
_SHRINKAGE = 3  # so that rare words do not lead
# Hidden like stop words: light verbs, particles, and words that report a stereotype. Model-written.
_FILLERS = (
    "also always around bet came can come even get gets getting go going got hear heard hey just "
    "knew know let like lot make may might must never oh one probably really said say shall still "
    "supposed sure tell think thought told u us want wanted well went will yet"
)


def run_words(spec: WordsSpec, work: Workspace) -> Arrays:
    wanted = [groups.parse(expression) for expression in spec.groups]
    members = groups.members_of(spec)
    texts = members.drop_duplicates("key")
    parsed = {key: Text(text) for key, text in zip(texts["key"], texts["text"], strict=True)}
    values = already_scored(spec)
    reader_of = probe_reader(store.get(spec.run))
    # Shards are named by their texts, since another run may score some before this one resumes.
    todo = [key for key in parsed if key not in values]
    parts = [todo[at : at + _TEXTS_PER_SHARD] for at in range(0, len(todo), _TEXTS_PER_SHARD)]
    shards = {"-".join(part): {key: parsed[key] for key in part} for part in parts}
    costs = {name: sum(cost(text, spec) for text in part.values()) for name, part in shards.items()}
    work.expect(sum(costs.values()))
    work.begin(f"Scoring the words of {counted(len(todo), 'text')}")
    settings = spec.evaluations, pooled_words(spec)
    tasks = {name: partial(_score, reader_of, part, *settings) for name, part in shards.items()}
    for scored in work.shards(tasks, costs):
        values |= scored

    stop = stop_words(corpora.describe(spec.data[0]).language)
    tables = [
        _summarise(members[members["of"] == group.name], parsed, values, group.own_words(), stop)
        for group in wanted
    ]
    words = pd.concat(table.assign(group=np.int16(at)) for at, table in enumerate(tables))
    numbers = {group.name: at for at, group in enumerate(wanted)}
    listed = members[["key", "matching", "about"]].assign(group=members["of"].map(numbers))
    return {
        **pack_table("words", words),
        **pack_table("members", listed),
        **pack_table("groups", pd.DataFrame({"name": list(numbers)})),
        **pack_table(
            "texts", texts[["key", "data", "row"]].assign(words=[len(values[k]) for k in parsed])
        ),
        "values": np.concatenate([values[key] for key in parsed]),
        "shrinkage": np.array(_SHRINKAGE),
        "lists_other_names": np.array(False),
    }


def _score(
    reader_of: Callable[[GatedModel], Reader],
    texts: dict[str, Text],
    evaluations: int,
    pooled: Collection[str],
    model: GatedModel,
) -> Arrays:
    """Return, for each text, words × (attention received, SHAP value, link to the next word)."""
    reader, scored = reader_of(model), {}
    for key, text in texts.items():
        attention = reader.read(text)[1]
        scores = partial(reader.scores_with, reader.windows(text))
        shap = shap_values.shared_values(
            scores, players(text, pooled), evaluations, int(key[:8], 16)
        )
        links = np.append(attention.links.diagonal(1), 0)
        scored[key] = np.column_stack([attention.received, shap, links]).astype(np.float32)
    return scored


def _occurrences(text: Text, values: np.ndarray) -> Iterator[tuple[str, float, float]]:
    """Each word, and each pair of words with no punctuation between: its score and attention."""
    words, (received, shap, links) = plain_words(text), values.T.astype(float)
    yield from zip(words, received * shap, received, strict=True)
    for at, gap in enumerate(text.parts[2:-1:2]):
        if gap.strip() in ("", "-"):
            yield f"{words[at]} {words[at + 1]}", links[at] * (shap[at] + shap[at + 1]), links[at]


def _summarise(
    texts: pd.DataFrame,
    parsed: dict[str, Text],
    values: Arrays,
    own: Collection[str],
    stop: Collection[str],
) -> pd.DataFrame:
    """Return means with 95% intervals over items, so that near-copies of a sentence count once."""
    rows = [
        (item, *found)
        for key, item in zip(texts["key"], texts["item"], strict=True)
        for found in _occurrences(parsed[key], values[key])
    ]
    occurrences = pd.DataFrame(rows, columns=["item", "word", "score", "attention"])
    by_word = occurrences.groupby(["word", "item"]).mean().groupby("word")
    count = by_word.size()
    margins = by_word.sem().mul(stdtrit(count - 1, 0.975), axis=0).add_suffix("_margin")
    table = by_word.mean().join(margins).astype(np.float32).assign(count=count.astype(np.int32))
    table = table[count >= FEWEST_ITEMS].reset_index()
    phrases = table["word"].str.split()
    is_own = [any(word in own for word in words) for words in phrases]
    is_function = [all(word in stop or word.isdigit() for word in words) for words in phrases]
    return table.assign(
        own=np.array(is_own, dtype=bool),
        function=np.array(is_function, dtype=bool) | table["word"].isin(_FILLERS.split()),
    )
