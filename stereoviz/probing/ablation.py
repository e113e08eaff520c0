"""Exact passes with the top, bottom or random heads removed (Ma et al. 2023, Figure 2)."""

from functools import partial

import numpy as np

from stereoviz.data.splits import shuffled
from stereoviz.models.gated import GatedModel
from stereoviz.probing import budget
from stereoviz.probing.head_game import Board, HeadGame
from stereoviz.runs.files import Arrays
from stereoviz.runs.workspace import Workspace


def removal_turns(contributions: np.ndarray, pairs: np.ndarray, seed: int) -> np.ndarray:
    """When each head is removed: (top-down, bottom-up, random) × texts × heads.

    The pairs are cut in two, and each half is ablated by the other half's ranking. The control
    draws a new order for every pair, so that one pass averages over many orders.
    """
    heads = contributions.shape[1]
    first_half = np.isin(pairs, shuffled(pairs.tolist(), "ablation")[::2])
    top_down = np.empty(contributions.shape, dtype=np.int64)
    for half in (first_half, ~first_half):
        top_down[half] = np.argsort(np.argsort(-contributions[~half].mean(axis=0), kind="stable"))
    random = [np.random.default_rng([seed, pair, 4]).permutation(heads) for pair in pairs]
    return np.array([top_down, heads - 1 - top_down, random])


def decoder_turns(top_down: np.ndarray, encoder_heads: int) -> np.ndarray:
    """The same order among the decoder's heads. The encoder's turn never comes."""
    turns = np.full_like(top_down, top_down.shape[1])
    turns[:, encoder_heads:] = top_down[:, encoder_heads:].argsort(axis=1).argsort(axis=1)
    return turns


def ablate(board: Board, turns: np.ndarray, work: Workspace, extra_step: int = 0) -> Arrays:
    heads = turns.shape[2]
    steps = np.array(sorted({*budget.ablation_steps(heads), extra_step}))
    costs = board.lengths * budget.ablation_passes(heads, len(turns))
    work.begin("Removing heads in order")
    margins = work.spread(
        "ablation", costs, lambda part: partial(_margins, board.part(part), turns[:, part], steps)
    )["margins"]
    return {"ablation_removed": steps, "ablation_margins": margins.transpose(1, 2, 0)}


def _margins(board: Board, turns: np.ndarray, steps: np.ndarray, model: GatedModel) -> Arrays:
    """texts × orders × steps."""
    game = HeadGame(model, board)
    margins = np.empty((len(board.texts), len(turns), len(steps)), dtype=np.float32)
    for text in board.texts:
        on = (turns[:, text, None] >= steps[:, None]).reshape(-1, game.players)
        # The orders share their end points, which must come out the same to the last bit.
        distinct, place = np.unique(on, axis=0, return_inverse=True)
        margins[text] = game.margins_of(text, distinct)[place].reshape(len(turns), -1)
    return {"margins": margins}
