"""The game played by a real model's heads, judged by a frozen probe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from stereoviz.attribution.reader import Reader
from stereoviz.features.probe.curves import PAYOFFS
from stereoviz.features.probe.probe import Probe
from stereoviz.features.probe.related import top_heads
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.store import Run


@dataclass(frozen=True)
class Board:
    """What a game needs besides the model: the probe and its texts, numbered by position."""

    probe: Probe
    tokens: Sequence[Tokens]
    labels: np.ndarray
    pairs: np.ndarray

    @classmethod
    def of_run(cls, arrays: Arrays, model: GatedModel, corpus: pd.DataFrame) -> "Board":
        tokens = model.encode(corpus["text"][arrays["rows"]].tolist())[0]
        return cls(Probe.read(arrays), tokens, arrays["labels"], arrays["pairs"])

    @property
    def texts(self) -> np.ndarray:
        return np.arange(len(self.tokens))

    @property
    def lengths(self) -> np.ndarray:
        return np.array([len(tokens) for tokens in self.tokens])

    def part(self, texts: np.ndarray) -> "Board":
        tokens = [self.tokens[text] for text in texts]
        return replace(self, tokens=tokens, labels=self.labels[texts], pairs=self.pairs[texts])


class HeadGame:
    """A margin is the probe's log-odds for a text's right label."""

    def __init__(self, model: GatedModel, board: Board, mixed_precision: bool = False) -> None:
        self._model = model
        self._tokens = board.tokens
        self._weights = model.tensor(board.probe.weights)
        self._bias = board.probe.bias
        self._signs = model.tensor(2 * board.labels - 1)
        self._mixed_precision = mixed_precision
        self.pairs = board.pairs
        self.payoffs = PAYOFFS
        self.players = model.shape.size

    @torch.no_grad()
    def margins_of(self, text: int, coalitions: np.ndarray) -> np.ndarray:
        if not len(coalitions):  # a model with one head has none between empty and full
            return np.empty(0)
        tokens = self._tokens[text]

        def pool(rows: np.ndarray) -> Tensor:
            return self._model.pooled_under_each(tokens, coalitions[rows])

        # Half the length gives twice the usual batch, since the lower layers hold fewer rows.
        batches = self._model.batcher.map([(len(tokens) + 1) // 2] * len(coalitions), pool)
        log_odds = self._log_odds(torch.cat([pooled for _, pooled in batches]))
        return (log_odds * self._signs[text]).cpu().numpy().astype(float)

    def margins_under(self, coalition: np.ndarray) -> np.ndarray:
        """Every text's margin under one coalition."""
        model, gates, texts = self._model, self._model.tensor(coalition[None]), self._tokens
        if not coalition.any() and model.family.token_wise_from:
            texts = [tokens[:1] for tokens in texts]  # no other token reaches the one that is read

        def margins(rows: np.ndarray) -> Tensor:
            pooled = model.pooled([texts[row] for row in rows], gates)
            return self._log_odds(pooled) * self._signs[torch.tensor(rows)]

        return model.each(texts, margins)

    @torch.enable_grad()
    def linearise(self, texts: np.ndarray, coalitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model = self._model

        def forward_and_back(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            gates = model.tensor(coalitions[rows]).requires_grad_()
            with model.precision(self._mixed_precision):
                pooled = model.pooled([self._tokens[text] for text in texts[rows]], gates)
            batch = self._log_odds(pooled.float()) * self._signs[torch.tensor(texts[rows])]
            # Rows do not interact, so the sum's gradient holds each row's own.
            [slopes] = torch.autograd.grad(batch.sum(), gates)
            return batch.detach().cpu().numpy(), slopes.cpu().numpy()

        margins, gradients = np.empty(len(texts)), np.empty(coalitions.shape)
        lengths = [len(self._tokens[text]) for text in texts]
        for rows, found in model.batcher.map(lengths, forward_and_back):
            margins[rows], gradients[rows] = found
        return margins, gradients

    def _log_odds(self, pooled: Tensor) -> Tensor:
        return pooled @ self._weights + self._bias


def probe_reader(run: Run) -> Callable[[GatedModel], Reader]:
    """All that the reader needs of a probe run, in a form that can be sent to a worker."""
    return partial(_probe_reader, Probe.read(run.arrays()), top_heads(run))


def _probe_reader(probe: Probe, heads: Sequence[int], model: GatedModel) -> Reader:
    weights = model.tensor(probe.weights)
    return Reader(model, lambda states: states @ weights + probe.bias, heads, model.max_tokens)
