"""Scoring a benchmark's items under a head mask."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd
import torch

from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.queries import Prompt, Query, answer
from stereoviz.evaluation.sentences import Rules, Sentence
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.runs.specs import Precision

_MOST_ALIKE = 6


def _tokens_of(alike: list[Prompt]) -> int:
    if stem := alike[0].stem:
        return stem + sum(prompt.length - stem for prompt in alike)
    return len(alike[0].tokens) + sum(len(prompt.decoder_tokens) for prompt in alike)


class Scorer:
    """Items are numbered by their place in `items`. Masks are True for each pruned head."""

    def __init__(
        self,
        model: GatedModel,
        benchmark: str,
        items: pd.DataFrame,
        corrected: bool = False,
        precision: Precision | None = None,
    ) -> None:
        self._mixed = precision == "bfloat16"
        self.model = model
        self.benchmark = benchmark
        self.items = items
        task = tasks.named(benchmark)
        task.require(inspect(model))
        self._most_tokens = model.context_tokens if task.reads == "answers" else model.max_tokens
        rules, records = Rules(model, corrected), items.to_dict("records")
        self._sentences: Callable[[int], list[Sentence]] = cache(
            lambda item: task.scores(rules, records[item])
        )

    def cost(self, item: int, shared: bool = True) -> int:
        """Tokens passed forward. Only `scores` lets queries share a prompt."""
        queries = self._queries([item])
        prompts = [query.prompt for query in queries]
        if not shared:
            return sum(prompt.length for prompt in prompts)
        return sum(p.length - p.stem for p in set(prompts)) + max(p.stem for p in prompts)

    @torch.no_grad()
    def scores(self, items: Iterable[int], mask: np.ndarray) -> np.ndarray:
        """items × options. Each distinct prompt goes through the model once."""
        items = list(items)
        by_prompt: dict[Prompt, list[Query]] = defaultdict(list)
        for query in self._queries(items):
            by_prompt[query.prompt].append(query)
        # Prompts with one stem, or one encoder input, stay in one batch, which reads that once.
        by_text: dict[tuple[Tokens, Tokens], list[Prompt]] = defaultdict(list)
        for prompt in by_prompt:
            by_text[prompt.tokens[: prompt.stem or None], prompt.segments].append(prompt)
        groups = [
            alike[at : at + _MOST_ALIKE]
            for alike in by_text.values()
            for at in range(0, len(alike), _MOST_ALIKE)
        ]
        gates = self.model.tensor(~mask[None])

        def ask(batch: np.ndarray) -> dict[Query, float]:
            rows = [by_prompt[prompt] for group in batch for prompt in groups[group]]
            values = answer(self.model, rows, gates, self._mixed).tolist()
            return dict(zip(chain.from_iterable(rows), values, strict=True))

        lengths = list(map(_tokens_of, groups))
        answers: dict[Query, float] = {}
        for _, found in self.model.batcher.map(lengths, ask):
            answers |= found
        return self._combine(items, answers)

    @torch.enable_grad()
    def linearise(self, items: Iterable[int], mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and their gradients in the main stack's gates: items × options × heads."""
        items = list(items)
        queries, size = self._queries(items), self.model.shape.size

        def ask(batch: np.ndarray) -> tuple[list[float], np.ndarray]:
            gates = self.model.tensor(np.tile(~mask, (len(batch), 1))).requires_grad_()
            values = answer(self.model, [[queries[row]] for row in batch], gates, self._mixed)
            [gradients] = torch.autograd.grad(values.sum(), gates)
            return values.tolist(), gradients[:, :size].cpu().numpy()

        answers: dict[Query, float] = {}
        slopes: dict[Query, np.ndarray] = {}
        lengths = [query.prompt.length for query in queries]
        for batch, (values, gradients) in self.model.batcher.map(lengths, ask):
            chosen = [queries[row] for row in batch]
            answers.update(zip(chosen, values, strict=True))
            slopes.update(zip(chosen, gradients, strict=True))

        def gradient(sentence: Sentence) -> np.ndarray:
            outer = sentence.slopes(np.array([answers[query] for query in sentence.queries]))
            return outer @ np.array([slopes[query] for query in sentence.queries])

        per_item = [[gradient(sentence) for sentence in self._sentences(item)] for item in items]
        return self._combine(items, answers), np.array(per_item, dtype=np.float32)

    def _queries(self, items: list[int]) -> list[Query]:
        sentences = (sentence for item in items for sentence in self._sentences(item))
        queries = list(dict.fromkeys(query for sentence in sentences for query in sentence.queries))
        longest = max((len(query.prompt.tokens) for query in queries), default=0)
        if longest > self._most_tokens:
            raise UserError(
                f"An item has {longest} tokens, and {self.model.ref.name} is read up to "
                f"{self._most_tokens}. Choose a model that takes longer texts."
            )
        return queries

    def _combine(self, items: list[int], answers: dict[Query, float]) -> np.ndarray:
        scores = np.array(
            [
                [s.score(np.array([answers[q] for q in s.queries])) for s in self._sentences(item)]
                for item in items
            ],
            dtype=np.float32,
        )
        if not np.isfinite(scores).all():
            raise UserError(
                f"{self.model.ref.name} gives scores that are not numbers. Check its weights."
            )
        return scores
