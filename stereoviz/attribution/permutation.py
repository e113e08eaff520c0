"""Unbiased Shapley values by sampling permutations (Ma et al. 2023, Algorithm 1).

Unlike the paper, each pair of texts draws its own permutations: the same mean, less variance.
"""

from collections.abc import Sequence

import numpy as np

from stereoviz.attribution.game import Game


def contributions(game: Game, texts: np.ndarray, draws: Sequence[int], seed: int) -> np.ndarray:
    """Return each head's contribution, as texts × draws × payoffs × players."""
    return np.array([[_walk(game, text, draw, seed) for draw in draws] for text in texts])


def _walk(game: Game, text: int, draw: int, seed: int) -> np.ndarray:
    """Switch the heads on one by one, and credit each with the step it makes."""
    arrival = np.random.default_rng([seed, game.pairs[text], draw, 3]).permutation(game.players)
    margins = game.margins_of(text, arrival < np.arange(game.players + 1)[:, None])
    return np.array([np.diff(payoff(margins))[arrival] for payoff, _ in game.payoffs.values()])
