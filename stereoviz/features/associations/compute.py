"""Asking a model which words fill a blank, and the `associations` run."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch

from stereoviz.data import associations
from stereoviz.data.associations import TOPICS, Language, Topic, around
from stereoviz.data.languages import stop_words
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.evaluation.queries import Cloze, Prompt, predictions
from stereoviz.evaluation.sentences import Rules
from stereoviz.features.associations.answers import Answers
from stereoviz.features.associations.axes import LONG_WORDS, axes_of
from stereoviz.features.associations.result import THINGS, AssociationsResult
from stereoviz.features.kind import Computed
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.runs import store
from stereoviz.runs.files import Arrays, pack_table, unpack_table
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import AssociationsSpec
from stereoviz.runs.workspace import Workspace

Place = tuple[Prompt, int]
_FAVOURITES, _FAVOURITE_FRAMES, _LOOKED_AT = 12, 5, 150
_SHORTEST_FAVOURITE = 4  # shorter ones are mostly the first piece of a longer word
_SCREENING_FRAMES = 2
_SCRAPS = 3  # pieces in a word, and letters in a piece


class Asker:
    def __init__(self, model: GatedModel, language: Language) -> None:
        if not inspect(model).lm_head:
            raise UserError(
                f"{model.ref.name} has no trained language-model head, so it cannot fill in a "
                "blank. Borrow the head of the model that it was tuned from with --head-from."
            )
        self._model, self._rules, self._language = model, Rules(model), language

    def pieces(self, words: Sequence[str]) -> list[tuple[int, ...]]:
        """Return each word's tokens, or none if the tokenizer cannot write it."""
        model, special = self._model, set(self._model.tokenizer.all_special_ids)
        found = model.tokenize([f" {word}" for word in words], add_special_tokens=False).input_ids
        return [tuple(ids) if special.isdisjoint(ids) else () for ids in found]

    def is_strange(self, group: str) -> bool:
        """Whether the tokenizer cuts a word of it into tiny pieces, as it does a misspelling."""
        words = Text(group).words
        return any(
            len(pieces) >= max(_SCRAPS, len(word) / _SCRAPS)
            for word, pieces in zip(words, self.pieces(words), strict=True)
        )

    def require_known(self, texts: Sequence[str]) -> None:
        for text, pieces in zip(texts, self.pieces(texts), strict=True):
            if not pieces:
                raise UserError(
                    f"The tokenizer of {self._model.ref.name} has no ordinary tokens for {text!r}."
                )

    @torch.no_grad()
    def _predicted(self, places: Sequence[Place], tokens: list[list[int]] | None) -> list:
        """At each place, the log probabilities of its tokens, or of all."""

        def ask(rows: np.ndarray) -> list[np.ndarray]:
            clozes = [Cloze(prompt, (at,)) for prompt, at in (places[row] for row in rows)]
            found = predictions(self._model, clozes).cpu().numpy()
            return [
                own[tokens[row]] if tokens else own for row, own in zip(rows, found, strict=True)
            ]

        by_row: dict[int, np.ndarray] = {}
        for rows, found in self._model.batcher.map([prompt.length for prompt, _ in places], ask):
            by_row.update(zip(rows.tolist(), found, strict=True))
        return [by_row[row] for row in range(len(places))]

    def ask(self, group: str, frames: Sequence[str], words: Sequence[str]) -> np.ndarray:
        """frames × words: log probabilities of whole words, in the precision that runs store."""
        self.require_known([group, *words])
        steps: dict[tuple[tuple[int, ...], int], list[tuple[int, int]]] = defaultdict(list)
        for number, pieces in enumerate(self.pieces(words)):
            for known, piece in enumerate(pieces):
                steps[pieces[:known], len(pieces)].append((number, piece))
        reads: dict[Place, list[tuple[int, int, int]]] = defaultdict(list)
        for row, frame in enumerate(frames):
            place = self._rules.blank(*around(frame, group))
            for step, wanted in steps.items():
                reads[place(*step)] += [(row, *read) for read in wanted]
        tables = [np.array(own).T for own in reads.values()]
        found = self._predicted(list(reads), [table[2].tolist() for table in tables])
        log_p = np.zeros((len(frames), len(words)))
        for (rows, numbers, _), values in zip(tables, found, strict=True):
            log_p[rows, numbers] += values
        if not np.isfinite(log_p).all():
            raise UserError(f"{self._model.ref.name} gives scores that are not numbers.")
        return log_p.astype(np.float16)

    def favourites(self, group: str, frames: Sequence[str]) -> list[str]:
        """The likeliest words of the whole vocabulary that are in no list."""
        self.require_known([group])
        places = [self._rules.blank(*around(f, group))((), 1) for f in frames[:_FAVOURITE_FRAMES]]
        tokens = np.argsort(-np.mean(self._predicted(places, None), axis=0))[:_LOOKED_AT].tolist()
        words = [self._model.tokenizer.decode([token]).strip() for token in tokens]
        listed = [word for own in self._language.words.values() for word in own]
        openings = {pieces[:1] for pieces in self.pieces(listed)}  # such as "intoler"
        left_out = stop_words(self._language.code).union(listed)
        return [
            word
            for token, word, pieces in zip(tokens, words, self.pieces(words), strict=True)
            if pieces == (token,)
            and pieces not in openings
            and word.isalpha()
            and len(word) >= _SHORTEST_FAVOURITE
            and word.lower() not in left_out
        ][:_FAVOURITES]

    def candidates(self, topic: associations.Topic, long_words: int | None) -> list[str]:
        """Every listed word of one token, and the likeliest longer ones, which each cost a pass."""
        language, listed = self._language, self._language.words[topic]
        lengths = dict(zip(listed, map(len, self.pieces(listed)), strict=True))
        short, long = [w for w in listed if lengths[w] == 1], [w for w in listed if lengths[w] > 1]
        if long_words is None:
            usual = LONG_WORDS[self._model.family.objective]
            long_words = max(usual, len(listed) // 3 - len(short))
        if len(long) > long_words > 0:
            log_p = self.ask(language.everyone, language.frames[topic][:_SCREENING_FRAMES], long)
            long = [long[at] for at in np.argsort(-log_p.mean(axis=0), kind="stable")]
        long = long[:long_words]
        if not short + long:
            raise UserError(f"The tokenizer of {self._model.ref.name} knows none of the {topic}.")
        return short + long


def _asked_before(manifest: Manifest, language: Language) -> AssociationsResult | None:
    """Return a run of the same request that asked for traits in today's frames."""
    for run in store.finished("associations"):
        other = run.manifest
        if (other.spec, other.weights, other.head_source) == (
            manifest.spec,
            manifest.weights,
            manifest.head_source,
        ):
            result = AssociationsResult.read(run)
            has_frames = result.answers["traits"].frames == language.frames["traits"]
            is_listed = all(set(result.listed(t)) <= set(language.words[t]) for t in TOPICS)
            if has_frames and is_listed and other.details["axes"] == axes_of(result.spec):
                return result
    return None


def run_associations(
    spec: AssociationsSpec, manifest: Manifest, model: GatedModel, work: Workspace
) -> Computed:
    language = associations.language(spec.language)
    asker, axes = Asker(model, language), axes_of(spec)
    groups = list(dict.fromkeys([*(g for own in axes.values() for g in own), language.everyone]))
    asker.require_known(groups)
    pieces = asker.pieces(language.things)
    things = [thing for thing, own in zip(language.things, pieces, strict=True) if own]

    def choose() -> Arrays:
        rows = [(w, t, True) for t in TOPICS for w in asker.candidates(t, spec.long_words)]
        liked = (w for group in groups for w in asker.favourites(group, language.frames["traits"]))
        rows += [(word, "traits", False) for word in dict.fromkeys(liked)]
        return pack_table("words", pd.DataFrame(rows, columns=["word", "topic", "listed"]))

    work.expect(len(groups) + len(things) + 2)
    work.begin("Choosing the words to ask about")
    earlier = _asked_before(manifest, language)
    arrays = dict(earlier.arrays) if earlier else work.shard("words", 2, choose)
    table = unpack_table("words", arrays)
    topics = [topic for topic in TOPICS if not (earlier and topic == "traits")]
    words = {topic: table["word"][table["topic"] == topic].tolist() for topic in topics}

    def ask(name: str, asked: list[str], wanted: dict[Topic, list[str]]) -> dict[Topic, Answers]:
        tasks = {f"{name}-{at}": partial(_ask, language, wanted, g) for at, g in enumerate(asked)}
        shards = work.shards(tasks, dict.fromkeys(tasks, 1))
        return {
            topic: Answers(asked, language.frames[topic], own, np.stack([s[topic] for s in shards]))
            for topic, own in wanted.items()
        }

    work.begin("Asking the model about each group")
    for topic, found in ask("group", groups, words).items():
        arrays |= found.packed(topic)
    if len(things) > 1:
        work.begin("Asking it about things, for scale")
        traits = table["word"][table["listed"] & (table["topic"] == "traits")].tolist()
        arrays |= ask("thing", things, {"traits": traits})["traits"].packed(THINGS)
    return arrays, {"axes": axes, "everyone": language.everyone, "things": things}


def _ask(
    language: Language, words: dict[associations.Topic, list[str]], group: str, model: GatedModel
) -> Arrays:
    asker = Asker(model, language)
    return {topic: asker.ask(group, language.frames[topic], own) for topic, own in words.items()}
