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


class _Tally:
    """Sums over the draws so far."""

    def __init__(self, texts: int, heads: int, earlier: Arrays | None) -> None:
        self.samples = int(earlier["samples"]) if earlier else 0
        self._by_text = np.zeros((texts, len(METRICS), heads))
        self._by_half = np.zeros((2, len(METRICS), heads))
        if earlier:
            self._by_text += earlier["contributions"].astype(float) * self.samples
            self._by_half += earlier["halves"] * self._counts

    @property
    def _counts(self) -> np.ndarray:
        return np.array([(self.samples + 1) // 2, self.samples // 2]).clip(min=1)[:, None, None]

    def add(self, draws: range, sums: np.ndarray) -> None:
        self._by_text += sums.sum(axis=1, dtype=float)
        self._by_half += sums.mean(axis=0, dtype=float)
        self.samples = draws.stop

    @property
    def stability(self) -> float:
        return spearman(*self._by_half[:, METRICS.index("probability")]) or 0.0

    def estimate(self) -> Arrays:
        return {
            "contributions": (self._by_text / self.samples).astype(np.float32),
            "halves": self._by_half / self._counts,
            "samples": np.array(self.samples),
        }


def sample(
    board: Board, heads: int, spec: ProbeSpec, work: Workspace, earlier: Arrays | None = None
) -> Iterator[Arrays]:
    """The estimate after each round (see HeadValues). `earlier` holds the first draws."""
    lengths = board.lengths
    limits, per_round = budget.limits(spec, len(lengths)), budget.DRAWS_PER_ROUND[spec.estimator]
    draw_costs = lengths * budget.passes_per_draw(spec, heads)
    ablation_cost = lengths.sum() * budget.ablation_passes(heads)
    tally = _Tally(len(lengths), heads, earlier)
    if earlier:
        yield tally.estimate()
    while not limits.met(tally.samples, tally.stability):
        first = tally.samples
        draws = range(first, min(first + per_round - first % per_round, limits.most))
        left = limits.expected(first, tally.stability) - first
        work.expect(left * draw_costs.sum() + ablation_cost)
        so_far = f", stability {tally.stability:.2f}" if first else ""
        work.begin(f"Sampling coalitions ({first} per text so far{so_far})")
        task_for = partial(_task, board, draws, spec)
        tally.add(draws, work.spread(f"draws-{first}", draw_costs * len(draws), task_for)["sums"])
        yield tally.estimate()
    work.expect(ablation_cost)


def _task(board: Board, draws: range, spec: ProbeSpec, texts: np.ndarray) -> Task:
    return partial(_sums_by_half, board.part(texts), draws, spec)


def _sums_by_half(board: Board, draws: range, spec: ProbeSpec, model: GatedModel) -> Arrays:
    """texts × (even draws, odd draws) × metrics × heads."""
    game = HeadGame(model, board, mixed_precision=spec.precision == "bfloat16")
    gains = _ESTIMATORS[spec.estimator](game, board.texts, draws, spec.seed)
    halves = [gains[:, np.array(draws) % 2 == half].sum(axis=1) for half in (0, 1)]
    return {"sums": np.stack(halves, axis=1).astype(np.float32)}
