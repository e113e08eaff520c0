"""A model with a classifier on top, read for its verdict and for where it attends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stereoviz.attribution.attention import Attention
from stereoviz.attribution.windows import Window, windows_of
from stereoviz.data.words import NO_WORD, Text
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel


@dataclass(frozen=True)
class Reader:
    model: GatedModel
    classify: Callable[[Tensor], Tensor]  # pooled states to log-odds
    heads: Sequence[int]  # whose attention is averaged
    window_tokens: int
    # A cased model has seen few texts that are all in capitals, and misreads them.
    lowers_capitals: bool = False

    def __post_init__(self) -> None:
        self.model.report_attention()

    def windows(self, text: Text) -> list[Window]:
        if self.lowers_capitals and text.original.isupper():
            lowered = Text(text.original.capitalize())
            text = lowered if len(lowered.words) == len(text.words) else text
        return windows_of(text, self.model, self.window_tokens)

    def scores(self, texts: Sequence[Text]) -> np.ndarray:
        """Log-odds of class 1: the mean over a text's windows."""
        return self._mean_scores([[w.tokens for w in self.windows(text)] for text in texts])

    def scores_with(self, windows: Sequence[Window], present: np.ndarray) -> np.ndarray:
        """One text's log-odds for each row of `present`, which is True for the words that stay.

        Any other word becomes one mask token, or goes if the model has none. Deleting leaves
        broken sentences, whose scores are noisier.
        """
        tokenizer = self.model.tokenizer
        mask = [] if tokenizer.mask_token_id is None else [tokenizer.mask_token_id]

        def masked(window: Window, stays: np.ndarray) -> Tokens:
            tokens, before = list[int](), NO_WORD
            for token, word in zip(window.tokens, window.words, strict=True):
                if word == NO_WORD or stays[word]:
                    tokens.append(token)
                elif word != before:
                    tokens += mask
                before = word
            return tokens or [tokenizer.eos_token_id]

        return self._mean_scores([[masked(window, row) for window in windows] for row in present])

    def _mean_scores(self, texts: Sequence[Sequence[Tokens]]) -> np.ndarray:
        sequences = [tokens for windows in texts for tokens in windows]
        scores = self.model.each(
            sequences, lambda rows: self.classify(self.model.pooled([sequences[r] for r in rows]))
        ).astype(float)
        counts = np.array([len(windows) for windows in texts])
        return np.add.reduceat(scores, np.cumsum(counts) - counts) / counts

    @torch.no_grad()
    def read(self, text: Text) -> tuple[float, Attention]:
        """The text's score, and its words' attention, from one pass over each window."""
        windows, count = self.windows(text), len(text.words)
        scores, received = [], np.zeros(count)
        between = sparse.csr_array((count, count))
        for window in windows:
            state, by_head = self.model.attending(window.tokens, self.heads)
            scores.append(float(self.classify(state)))
            attention = by_head.mean(dim=0).cpu().numpy().astype(np.float64)
            pieces = np.flatnonzero(window.words != NO_WORD)
            words_of = sparse.csr_array(
                (np.ones(len(pieces)), (pieces, window.words[pieces])), (len(attention), count)
            )
            received += attention.sum(axis=0) @ words_of
            in_window = sparse.csr_array(words_of.T @ sparse.csr_array(attention) @ words_of)
            between = between + in_window
        firsts = [window.words[window.words != NO_WORD][:1] for window in windows[1:]]
        breaks = tuple(int(word) for first in firsts for word in first)
        totals: np.ndarray = between.sum(axis=1)
        given = sparse.csr_array(sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ between)
        shares = received / (received.sum() or 1)
        return float(np.mean(scores)), Attention(shares, given, len(windows), breaks)
