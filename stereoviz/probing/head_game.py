"""The game played by a real model's heads, judged by a frozen probe."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stereoviz.models.batching import BATCH_TOKENS, Tokens, batches
from stereoviz.models.gated import GatedModel
from stereoviz.probing.probe import Probe


class HeadGame:
    """Texts are numbered by their place in `tokens`, `labels` and `pairs`."""

    def __init__(
        self,
        model: GatedModel,
        probe: Probe,
        tokens: Sequence[Tokens],
        labels: np.ndarray,
        pairs: np.ndarray,
    ) -> None:
        self._model = model
        self._tokens = tokens
        self._weights = model.tensor(probe.weights)
        self._bias = probe.bias
        self._signs = model.tensor(2 * labels - 1)
        self.pairs = pairs
        self.players = model.shape.size

    @torch.no_grad()
    def margins(self, texts: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        """Each text's margin under its own coalition."""
        margins = np.empty(len(texts))
        for rows in batches([len(self._tokens[text]) for text in texts]):
            gates = self._model.tensor(coalitions[rows])
            margins[rows] = self._forward(texts[rows], gates).cpu().numpy()
        return margins

    @torch.no_grad()
    def margins_of(self, text: int, coalitions: np.ndarray) -> np.ndarray:
        tokens = self._tokens[text]
        # Twice the usual batch, since the lower layers hold fewer rows.
        step = max(1, 2 * BATCH_TOKENS // len(tokens))
        pooled = [
            self._model.pooled_under_each(tokens, coalitions[start : start + step])
            for start in range(0, len(coalitions), step)
        ]
        return (self._log_odds(torch.cat(pooled)) * self._signs[text]).cpu().numpy().astype(float)

    @torch.enable_grad()
    def linearise(self, texts: np.ndarray, coalitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        margins, gradients = np.empty(len(texts)), np.empty(coalitions.shape)
        for rows in batches([len(self._tokens[text]) for text in texts]):
            gates = self._model.tensor(coalitions[rows]).requires_grad_()
            batch = self._forward(texts[rows], gates)
            # Rows do not interact, so the sum's gradient holds each row's own.
            gradients[rows] = torch.autograd.grad(batch.sum(), gates)[0].cpu().numpy()
            margins[rows] = batch.detach().cpu().numpy()
        return margins, gradients

    def _forward(self, texts: np.ndarray, gates: Tensor) -> Tensor:
        pooled = self._model.pooled([self._tokens[text] for text in texts], gates)
        return self._log_odds(pooled) * self._signs[torch.tensor(texts)]

    def _log_odds(self, pooled: Tensor) -> Tensor:
        return pooled @ self._weights + self._bias
