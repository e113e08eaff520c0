"""The `verify` run: what the gradient estimator missed of a probe run's top heads.

On fresh coalitions, each of those heads is really switched, and the gradient also predicts the
switch. The mean gap between the two is the estimator's bias. It is far less noisy than the exact
contributions themselves, so a few draws correct the run's own, larger sample.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from stereoviz.attribution import gradient
from stereoviz.attribution.game import Game
from stereoviz.attribution.head_values import HeadValues
from stereoviz.features.heads import budget
from stereoviz.features.heads.game import Board, HeadGame
from stereoviz.features.heads.related import finished_probe, probe_spec
from stereoviz.models.gated import GatedModel
from stereoviz.present.wording import count_heads
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import MAX_SAMPLES, VerifySpec
from stereoviz.runs.workspace import Workspace


def run_verify(
    spec: VerifySpec, model: GatedModel, corpus: pd.DataFrame, work: Workspace
) -> Arrays:
    probe = finished_probe(spec.run)
    arrays, seed = probe.arrays(), probe_spec(probe).seed
    board = Board.of_run(arrays, model, corpus)
    heads = HeadValues.read(arrays, model.shape).ranking[: spec.top]
    costs = board.lengths * budget.verification_passes(spec)
    work.expect(costs.sum())
    work.begin(f"Switching the top {count_heads(len(heads))}")
    draws = range(spec.samples)
    missed = work.spread(
        "missed", costs, lambda part: partial(_missed, board.part(part), heads, draws, seed)
    )
    return missed | {
        "heads": heads,
        "pairs": board.pairs,
        "estimated": arrays["contributions"][:, :, heads],
    }


def exact_contributions(
    game: Game, text: int, heads: np.ndarray, draws: Sequence[int], seed: int
) -> np.ndarray:
    """draws × metrics × heads, on the gradient estimator's coalitions."""
    on = np.array([gradient.coalition(game.players, seed, game.pairs[text], d) for d in draws])
    switched = np.eye(game.players, dtype=bool)[heads]
    coalitions = on[:, None] ^ np.vstack([np.zeros_like(on[0]), switched])
    margins = np.array([game.margins_of(text, of_draw) for of_draw in coalitions])
    worth = np.stack([payoff.worth(margins) for payoff in game.payoffs.values()], axis=1)
    return (worth[..., 1:] - worth[..., :1]) * np.where(on[:, None, heads], -1, 1)


def missed_contributions(
    heads: np.ndarray, game: Game, texts: np.ndarray, draws: Sequence[int], seed: int
) -> np.ndarray:
    """Exact less predicted: texts × draws × metrics × heads."""
    # No probe run takes this many draws, so these played no part in choosing the heads.
    fresh = [MAX_SAMPLES + draw for draw in draws]
    exact = np.array([exact_contributions(game, text, heads, fresh, seed) for text in texts])
    return exact - gradient.contributions(game, texts, fresh, seed)[..., heads]


def _missed(board: Board, heads: np.ndarray, draws: range, seed: int, model: GatedModel) -> Arrays:
    missed = missed_contributions(heads, HeadGame(model, board), board.texts, draws, seed)
    return {"missed": missed.mean(axis=1).astype(np.float32)}
