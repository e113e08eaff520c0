"""Driving an estimator in resumable rounds until its samples are drawn or its ranking is stable."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from stereoviz.models.gated import GatedModel
from stereoviz.probing import budget, gradient, permutation
from stereoviz.probing.game import Game
from stereoviz.probing.head_game import Board, HeadGame
from stereoviz.runs.executors import Task
from stereoviz.runs.files import Arrays
from stereoviz.runs.head_values import METRICS, spearman
from stereoviz.runs.specs import ProbeSpec
from stereoviz.runs.workspace import Workspace

Estimator = Callable[[Game, np.ndarray, Sequence[int], int], np.ndarray]
_ESTIMATORS: dict[str, Estimator] = {
    "gradient": gradient.contributions,
    "permutation": permutation.contributions,
}


def sample(board: Board, heads: int, spec: ProbeSpec, work: Workspace) -> Iterator[Arrays]:
    """The estimate after each round: contributions, halves and samples (see HeadValues)."""
    lengths = board.lengths
    most, per_round = budget.most_draws(spec, len(lengths)), budget.DRAWS_PER_ROUND[spec.estimator]
    draw_costs = lengths * budget.passes_per_draw(spec, heads)
    ablation_cost = lengths.sum() * budget.ablation_passes(heads)
    totals = np.zeros((len(lengths), 2, len(METRICS), heads))
    stability: float | None = None
    for first in range(0, most, per_round):
        draws = range(first, min(first + per_round, most))
        expected = (
            _expected_draws(first, stability, most) if budget.stops_when_stable(spec) else most
        )
        work.expect((expected - first) * draw_costs.sum() + ablation_cost)
        work.begin(f"Sampling coalitions ({first} per text so far)")
        task_for = partial(_task, board, draws, spec)
        totals += work.spread(f"draws-{first}", draw_costs * len(draws), task_for)["sums"]
        samples = draws.stop
        counts = np.array([(samples + 1) // 2, max(1, samples // 2)])
        halves = totals.mean(axis=0) / counts[:, None, None]
        yield {
            "contributions": (totals.sum(axis=1) / samples).astype(np.float32),
            "halves": halves,
            "samples": np.array(samples),
        }
        stability = spearman(*halves[:, METRICS.index("probability")])
        stable = (stability or 0) >= budget.STABILITY_TARGET and samples >= budget.MIN_DRAWS
        if stable and budget.stops_when_stable(spec):
            break
    work.expect(ablation_cost)


def _task(board: Board, draws: range, spec: ProbeSpec, texts: np.ndarray) -> Task:
    return partial(_sums_by_half, board.part(texts), draws, spec)


def _sums_by_half(board: Board, draws: range, spec: ProbeSpec, model: GatedModel) -> Arrays:
    game = HeadGame(model, board, mixed_precision=spec.precision == "bfloat16")
    gains = _ESTIMATORS[spec.estimator](game, board.texts, draws, spec.seed)
    # A round starts at an even draw.
    halves = [gains[:, half::2].sum(axis=1) for half in (0, 1)]
    return {"sums": np.stack(halves, axis=1).astype(np.float32)}


def _expected_draws(drawn: int, stability: float | None, most: int) -> float:
    """When the target should be met, by the Spearman–Brown formula. Only progress uses this."""
    if stability is None or stability <= 0:
        return most
    target = budget.STABILITY_TARGET
    needed = drawn * target * (1 - stability) / (stability * (1 - target))
    return min(most, max(needed, drawn + budget.DRAWS_PER_ROUND["gradient"]))
