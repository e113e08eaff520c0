"""Approximate Shapley values from one forward and backward pass per coalition.

A head's value is its mean marginal contribution when every other head is on with chance q, and q
is uniform on (0, 1) (Owen's multilinear extension). The gradient in the gates gives every head's
contribution at once, to first order.

With q drawn from (`least`, 1) the result is a semivalue, which looks only at models near the full
one, and does not add up to the whole.
"""

from collections.abc import Sequence

import numpy as np

from stereoviz.attribution.game import Game

# With half its heads off a language model is broken, and its preferences are noise.
NEAR_FULL = 0.8


def contributions(
    game: Game, texts: np.ndarray, draws: Sequence[int], seed: int, least: float = 0
) -> np.ndarray:
    """Return each head's contribution, as texts × draws × payoffs × players."""
    on = np.array(
        [coalition(game.players, seed, pair, d, least) for pair in game.pairs[texts] for d in draws]
    )
    margins, gradients = game.linearise(np.repeat(texts, len(draws)), on)
    on = on.reshape(on.shape + (1,) * (margins.ndim - 1))
    with_head = margins[:, None] + gradients * ~on
    without_head = margins[:, None] - gradients * on
    payoffs = game.payoffs.values()
    gains = np.stack([payoff(with_head) - payoff(without_head) for payoff, _ in payoffs], axis=1)
    # A few coalitions land on a cliff, where the gradient is tens of times its usual size and
    # predicts that nearly every head flips the label. They would make most of the noise.
    excess = np.linalg.norm(gains, axis=2) / [payoff.largest_draw for payoff in payoffs]
    trusted = gains / excess.max(axis=1).clip(min=1)[:, None, None]
    return trusted.reshape(len(texts), len(draws), len(payoffs), game.players)


def coalition(players: int, seed: int, pair: int, draw: int, least: float = 0) -> np.ndarray:
    """Even and odd draws are independent halves, each with its own stratified chances.

    A randomly shifted van der Corput sequence covers (0, 1) evenly wherever sampling stops.
    """
    step, half = divmod(draw, 2)
    shift = np.random.default_rng([seed, pair, half, 1]).random()
    chance = least + (1 - least) * ((shift + _van_der_corput(step)) % 1)
    return np.random.default_rng([seed, pair, draw, 2]).random(players) < chance


def _van_der_corput(index: int) -> float:
    return int(f"{index:b}"[::-1], 2) / 2 ** index.bit_length()
