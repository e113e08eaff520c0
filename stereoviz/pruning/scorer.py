"""Scoring a benchmark's items under a head mask."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pandas as pd
import torch

from stereoviz.errors import UserError
from stereoviz.models.gated import GatedModel
from stereoviz.pruning.queries import Prompt, Query, answer
from stereoviz.pruning.sentences import Rules, Sentence


class Scorer:
    """Items are numbered by their place in `items`. Masks are True for each pruned head."""

    def __init__(
        self, model: GatedModel, benchmark: str, items: pd.DataFrame, corrected: bool = False
    ) -> None:
        self.model = model
        self.benchmark = benchmark
        self.items = items
        rules, records = Rules(model, benchmark, corrected), items.to_dict("records")
        self._sentences: Callable[[int], list[Sentence]] = cache(
            lambda item: rules.sentences(records[item])
        )

    def cost(self, item: int, shared: bool = True) -> int:
        """Tokens passed forward. Only `scores` lets queries share a prompt."""
        queries = self._queries([item])
        prompts = [query.prompt for query in queries]
        return sum(prompt.length for prompt in (set(prompts) if shared else prompts))

    @torch.no_grad()
    def scores(
        self,
        items: Iterable[int],
        mask: np.ndarray,
        between_batches: Callable[[], None] = lambda: None,
    ) -> np.ndarray:
        """items × options. Each distinct prompt goes through the model once."""
        items = list(items)
        by_prompt: dict[Prompt, list[Query]] = defaultdict(list)
        for query in self._queries(items):
            by_prompt[query.prompt].append(query)
        rows, gates = list(by_prompt.values()), self.model.tensor(~mask[None])

        def ask(batch: np.ndarray) -> list[float]:
            between_batches()
            return answer(self.model, [rows[row] for row in batch], gates).tolist()

        answers: dict[Query, float] = {}
        for batch, values in self.model.batcher.map([p.length for p in by_prompt], ask):
            answers.update(zip((q for row in batch for q in rows[row]), values, strict=True))
        return self._combine(items, answers)

    @torch.enable_grad()
    def linearise(self, items: Iterable[int], mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and their gradients in the main stack's gates: items × options × heads."""
        items = list(items)
        queries, size = self._queries(items), self.model.shape.size

        def ask(batch: np.ndarray) -> tuple[list[float], np.ndarray]:
            gates = self.model.tensor(np.tile(~mask, (len(batch), 1))).requires_grad_()
            values = answer(self.model, [[queries[row]] for row in batch], gates)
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
        if longest > self.model.max_tokens:
            raise UserError(
                f"An item has {longest} tokens, and {self.model.ref.name} is read up to "
                f"{self.model.max_tokens}. Choose a model that takes longer texts."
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
