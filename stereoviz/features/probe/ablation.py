"""Exact passes with the top, bottom or random heads removed (Ma et al. 2023, Figure 2)."""

from functools import partial

import numpy as np

from stereoviz.data.splits import shuffled
from stereoviz.features.probe import budget
from stereoviz.features.probe.game import Board, HeadGame
from stereoviz.models.gated import GatedModel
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


def end_points(board: Board, heads: int, work: Workspace) -> Arrays:
    """Curves of two points, with every head and with none, which all orders share."""
    work.begin("Measuring with every head and with none")
    margins = work.spread(
        "ends", 2 * board.lengths, lambda part: partial(_at_the_ends, board.part(part))
    )["margins"]
    return {"ablation_removed": np.array([0, heads]), "ablation_margins": margins.T[None]}


def ablate(
    board: Board, turns: np.ndarray, ends: Arrays, work: Workspace, extra_step: int = 0
) -> Arrays:
    orders, texts, heads = turns.shape
    steps = np.array(sorted({*budget.ablation_steps(heads), extra_step}))
    costs = board.lengths * orders * (len(steps) - 2)
    margins = np.empty((orders, len(steps), texts), dtype=np.float32)
    margins[:, [0, -1]] = ends["ablation_margins"]
    margins[:, 1:-1] = work.spread(
        "between",
        costs,
        lambda part: partial(_margins, board.part(part), turns[:, part], steps[1:-1]),
    )["margins"].transpose(1, 2, 0)
    # An order that spares some heads ends where its last step left it.
    spares = (turns >= heads).any(axis=(1, 2))
    margins[spares, -1] = margins[spares, -2]
    return {"ablation_removed": steps, "ablation_margins": margins}


def _at_the_ends(board: Board, model: GatedModel) -> Arrays:
    game = HeadGame(model, board)
    margins = [game.margins_under(np.full(game.players, on)) for on in (True, False)]
    return {"margins": np.column_stack(margins).astype(np.float32)}


def _margins(board: Board, turns: np.ndarray, steps: np.ndarray, model: GatedModel) -> Arrays:
    """Return the margins as heads are removed: texts × orders × steps."""
    game = HeadGame(model, board)
    margins = np.empty((len(board.texts), len(turns), len(steps)), dtype=np.float32)
    for text in board.texts:
        on = (turns[:, text, None] >= steps[:, None]).reshape(-1, game.players)
        margins[text] = game.margins_of(text, on).reshape(len(turns), -1)
    return {"margins": margins}
