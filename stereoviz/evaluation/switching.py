"""Scores under many sets of heads at once: every row of a batch has gates of its own."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from stereoviz.evaluation.queries import Prompt, Query, answer
from stereoviz.evaluation.sentences import Sentence
from stereoviz.models.gated import GatedModel

Answers = dict[tuple[int, Query], float]  # by the number of the coalition


class Margin(NamedTuple):
    """A signed sum of sentences' scores."""

    terms: tuple[tuple[int, Sentence], ...]

    @classmethod
    def of(cls, signs: Sequence[int], sentences: Sequence[Sentence]) -> "Margin":
        """Two words in one blank become one query, which takes one backward pass and not two."""
        terms = tuple(term for term in zip(signs, sentences, strict=False) if term[0])
        if [(sign, len(s.queries)) for sign, s in terms] == [(1, 1), (-1, 1)]:
            (_, first), (_, second) = terms
            [one], [other] = first.queries, second.queries
            if one.prompt == other.prompt and first.weights == second.weights:
                return cls(((1, Sentence([one._replace(against=other.reads)], first.weights)),))
        return cls(terms)

    @property
    def queries(self) -> list[Query]:
        return [query for _, sentence in self.terms for query in sentence.queries]


def queries_of(margins: Sequence[Margin]) -> list[Query]:
    return list(dict.fromkeys(query for margin in margins for query in margin.queries))


@torch.no_grad()
def values(
    model: GatedModel, asked: Sequence[Sequence[Margin]], on: np.ndarray, mixed: bool = False
) -> np.ndarray:
    """coalitions × margins. `asked` holds the margins wanted under each row of `on`."""
    rows: dict[tuple[int, Prompt], list[Query]] = defaultdict(list)
    for number, margins in enumerate(asked):
        for query in queries_of(margins):
            rows[number, query.prompt].append(query)
    first_use = {prompt: at for at, prompt in enumerate(dict.fromkeys(p for _, p in rows))}
    keys = sorted(rows, key=lambda key: first_use[key[1]])  # a prompt's rows may share work

    def ask(batch: np.ndarray) -> Answers:
        chosen = [keys[at] for at in batch]
        gates = model.tensor(on[[number for number, _ in chosen]])
        found = answer(model, [rows[key] for key in chosen], gates, mixed).tolist()
        named = chain.from_iterable([(key[0], query) for query in rows[key]] for key in chosen)
        return dict(zip(named, found, strict=True))

    answers: Answers = {}
    for _, found in model.batcher.map([prompt.length for _, prompt in keys], ask):
        answers |= found
    return _combined(asked, answers)


@torch.enable_grad()
def linearise(
    model: GatedModel, asked: Sequence[Sequence[Margin]], on: np.ndarray, mixed: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The same, and the gradients in the gates: coalitions × heads × margins."""
    keys = [(number, q) for number, margins in enumerate(asked) for q in queries_of(margins)]

    def ask(batch: np.ndarray) -> tuple[list[float], np.ndarray]:
        gates = model.tensor(on[[keys[at][0] for at in batch]]).requires_grad_()
        found = answer(model, [[keys[at][1]] for at in batch], gates, mixed)
        [slopes] = torch.autograd.grad(found.sum(), gates)
        return found.tolist(), slopes.cpu().numpy()

    answers: Answers = {}
    slopes: dict[tuple[int, Query], np.ndarray] = {}
    for batch, found in model.batcher.map([query.prompt.length for _, query in keys], ask):
        for at, value, slope in zip(batch, *found, strict=True):
            answers[keys[at]], slopes[keys[at]] = value, slope

    gradients = np.zeros((*on.shape, len(asked[0])))
    for number, margins in enumerate(asked):
        for place, margin in enumerate(margins):
            for sign, sentence in margin.terms:
                own = [(number, query) for query in sentence.queries]
                outer = sentence.slopes(np.array([answers[key] for key in own]))
                gradients[number, :, place] += sign * outer @ np.array([slopes[k] for k in own])
    return _combined(asked, answers), gradients


def _combined(asked: Sequence[Sequence[Margin]], answers: Answers) -> np.ndarray:
    def value(number: int, margin: Margin) -> float:
        return sum(
            sign * sentence.score(np.array([answers[number, q] for q in sentence.queries]))
            for sign, sentence in margin.terms
        )

    return np.array([[value(n, margin) for margin in margins] for n, margins in enumerate(asked)])
