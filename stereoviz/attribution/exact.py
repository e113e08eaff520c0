"""The exact check: what the gradient estimator missed of a few heads.

On fresh coalitions, each of those heads is really switched, and the gradient also predicts the
switch. Their mean difference is the estimator's bias. It is far less noisy than the exact
contributions themselves, so a few draws correct a run's own, larger sample.
"""

from collections.abc import Sequence

import numpy as np

from stereoviz.attribution import gradient
from stereoviz.attribution.game import Game
from stereoviz.runs.specs import MAX_SAMPLES


def exact_contributions(
    game: Game, text: int, heads: np.ndarray, draws: Sequence[int], seed: int, least: float = 0
) -> np.ndarray:
    """Return draws × payoffs × heads, by switching each head in the estimator's coalitions."""
    pair = game.pairs[text]
    on = np.array([gradient.coalition(game.players, seed, pair, draw, least) for draw in draws])
    switched = np.eye(game.players, dtype=bool)[heads]
    coalitions = on[:, None] ^ np.vstack([np.zeros_like(on[0]), switched])
    margins = np.array([game.margins_of(text, of_draw) for of_draw in coalitions])
    payoffs = np.stack([payoff.of_margins(margins) for payoff in game.payoffs.values()], axis=1)
    return (payoffs[..., 1:] - payoffs[..., :1]) * np.where(on[:, None, heads], -1, 1)


def missed_contributions(
    heads: np.ndarray,
    game: Game,
    texts: np.ndarray,
    draws: Sequence[int],
    seed: int,
    least: float = 0,
) -> np.ndarray:
    """Return exact less predicted contributions, as texts × draws × payoffs × heads."""
    # No run takes this many draws, so these played no part in choosing the heads.
    fresh = [MAX_SAMPLES + draw for draw in draws]
    exact = np.array([exact_contributions(game, text, heads, fresh, seed, least) for text in texts])
    return exact - gradient.contributions(game, texts, fresh, seed, least)[..., heads]
