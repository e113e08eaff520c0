"""The gradient estimator against Captum, and in bfloat16 against float32."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from captum.attr import ShapleyValueSampling
from torch import Tensor
from torch.overrides import TorchFunctionMode

from benchmarks.games import BERT, Played, implicit_game, timed
from stereoviz.attribution import gradient
from stereoviz.attribution.head_values import spearman
from stereoviz.attribution.stopping import ROUND
from stereoviz.features.probe.curves import METRICS
from stereoviz.features.probe.game import HeadGame
from stereoviz.models import gates
from stereoviz.runs.specs import DEFAULT_SEED
from stereoviz.stats.bootstrap import RESAMPLES, percentile_estimate
from stereoviz.stats.intervals import Estimate

PERMUTATIONS, DRAWS = 4, 48
_CAPTUM_TEXTS, _RANKED_TEXTS = 4, 24
_PERTURBATIONS_PER_BATCH = 24  # about 900 tokens, the size that suits our own passes too


def captum_draws(played: Played) -> np.ndarray:
    """texts × permutations × heads, on stock modules, in full batches with no padding."""
    model, board, heads = played.model, played.board, played.model.shape.size
    weights, signs = model.tensor(board.probe.weights), model.tensor(2 * board.labels - 1)

    def worth(on: Tensor, texts: Tensor) -> Tensor:
        states = torch.empty(len(texts), len(weights))
        for text, tokens in enumerate(board.tokens):
            rows = texts == text
            inputs = model.inputs([tokens] * int(rows.sum()))
            settings = gates.Pass(gates.by_row(on[rows], model.shape))
            states[rows] = model.states(inputs, settings)[:, 0]
        return torch.sigmoid((states @ weights + board.probe.bias) * signs[texts])

    attribute = partial(
        ShapleyValueSampling(worth).attribute,
        torch.ones(len(board.tokens), heads),
        baselines=0.0,
        additional_forward_args=(torch.tensor(board.texts),),
        feature_mask=torch.arange(heads)[None],
        n_samples=1,
        perturbations_per_eval=_PERTURBATIONS_PER_BATCH,
    )
    return np.stack([attribute().numpy() for _ in range(PERMUTATIONS)], axis=1)


def variance_terms(gains: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """One for each sample. Their mean is a pair's variance, summed over the heads.

    Captum shares a permutation among all texts. Counting pairs as independent leaves out whatever
    variance that adds.
    """
    sums = np.array([gains[pairs == pair].sum(axis=0) for pair in np.unique(pairs)])
    squares = ((sums - sums.mean(axis=1, keepdims=True)) ** 2).sum(axis=2).mean(axis=0)
    return squares.astype(float) * len(squares) / (len(squares) - 1)


def speed_up(theirs: np.ndarray, ours: np.ndarray, pairs: np.ndarray, slower: float) -> Estimate:
    """The ratio of variance × time, with a bootstrap interval over the samples."""
    random, variances = np.random.default_rng(DEFAULT_SEED), []
    for terms in (variance_terms(gains, pairs) for gains in (theirs, ours)):
        resampled = random.choice(terms, (RESAMPLES, len(terms))).mean(axis=1)
        variances.append(np.append(terms.mean(), resampled))
    return percentile_estimate(slower * variances[0] / variances[1])


def _drawn(played: Played, draws: int, mixed: bool, seed: int = DEFAULT_SEED) -> np.ndarray:
    """texts × draws × heads."""
    game = HeadGame(played.model, played.board, mixed)
    gains = gradient.contributions(game, played.board.texts, range(draws), seed)
    return gains[:, :, METRICS.index("probability")]


def _against_captum(played: Played) -> dict[str, object]:
    torch.manual_seed(DEFAULT_SEED)
    theirs, their_seconds = timed(partial(captum_draws, played))
    ours, our_seconds = timed(partial(_drawn, played, DRAWS, played.model.prefers_bfloat16))
    slower = (their_seconds / PERMUTATIONS) / (our_seconds / DRAWS)
    return {
        "texts": len(played.board.texts),
        "times_as_fast_a_sample": slower,
        "at_equal_variance": speed_up(theirs, ours, played.board.pairs, slower),
    }


class _RoundedProducts(TorchFunctionMode):
    """bfloat16's rounding in float32's products, for a processor on which its own take hours."""

    def __torch_function__(
        self, function: Any, _types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        if function is not torch.nn.functional.linear:
            return function(*arguments, **options or {})
        return function(*(own.bfloat16().float() for own in arguments)).bfloat16().float()


def _rank_agreement(played: Played) -> dict[str, object]:
    """With float32's ranking."""
    usual, reseeded = (
        _drawn(played, ROUND, False, seed).mean(axis=(0, 1))
        for seed in (DEFAULT_SEED, DEFAULT_SEED + 1)
    )
    is_native = played.model.prefers_bfloat16
    with nullcontext() if is_native else _RoundedProducts():
        rounded = _drawn(played, ROUND, is_native).mean(axis=(0, 1))
    return {
        "texts": len(played.board.texts),
        "bfloat16": spearman(usual, rounded),
        "another_seed": spearman(usual, reseeded),
    }


def captum() -> dict[str, object]:
    return _against_captum(implicit_game(BERT, _CAPTUM_TEXTS))


def rounding() -> dict[str, object]:
    return _rank_agreement(implicit_game(BERT, _RANKED_TEXTS))
