"""Exact passes with the top, bottom or random heads removed (Ma et al. 2023, Figure 2)."""

from functools import partial

import numpy as np

from stereoviz.data.splits import shuffled
from stereoviz.probing import budget
from stereoviz.probing.head_game import HeadGame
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


def ablate(
    game: HeadGame,
    texts: np.ndarray,
    turns: np.ndarray,
    tokens: int,
    work: Workspace,
    extra_step: int = 0,
) -> Arrays:
    steps = sorted({*budget.ablation_steps(game.players), extra_step})
    margins = np.empty((len(turns), len(steps), len(texts)), dtype=np.float32)
    for step, removed in enumerate(steps):
        work.begin(f"Ablating {removed} heads")
        for order, turn in enumerate(turns):
            if order and np.array_equal(turn >= removed, turns[0] >= removed):
                margins[order, step] = margins[0, step]
            else:
                compute = partial(_margins, game, texts, turn >= removed)
                shard = work.shard(f"ablation-{order}-{removed}", tokens, compute)
                margins[order, step] = shard["margins"]
    return {"ablation_removed": np.array(steps), "ablation_margins": margins}


def _margins(game: HeadGame, texts: np.ndarray, coalitions: np.ndarray) -> Arrays:
    return {"margins": game.margins(texts, coalitions)}
