"""Driving an estimator in resumable rounds until its samples are drawn or its ranking is stable."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stereoviz.attribution import gradient, permutation
from stereoviz.attribution.game import Game
from stereoviz.attribution.head_values import spearman
from stereoviz.attribution.stopping import ROUND, Limits
from stereoviz.runs.executors import Task
from stereoviz.runs.files import Arrays
from stereoviz.runs.workspace import Workspace

Estimator = Callable[[Game, np.ndarray, Sequence[int], int], np.ndarray]
# Each with the draws of one round. A permutation takes long, and a preview follows each round.
ESTIMATORS: dict[str, tuple[Estimator, int]] = {
    "gradient": (gradient.contributions, ROUND),
    "semivalue": (partial(gradient.contributions, least=gradient.NEAR_FULL), ROUND),
    "permutation": (permutation.contributions, ROUND // 2),
}
GameOfModel = Callable[[Any], Game]


class _Tally:
    """Sums over the draws so far."""

    def __init__(self, earlier: Arrays | None, weights: np.ndarray | None) -> None:
        self._weights = weights
        self.samples = int(earlier["samples"]) if earlier else 0
        self._by_text, self._by_half = np.zeros(()), np.zeros((2, 1, 1))
        if earlier:
            self._by_text = earlier["contributions"].astype(float) * self.samples
            self._by_half = earlier["halves"] * self._counts

    @property
    def _counts(self) -> np.ndarray:
        return np.array([(self.samples + 1) // 2, self.samples // 2]).clip(min=1)[:, None, None]

    def add(self, draws: range, sums: np.ndarray) -> None:
        self._by_text = self._by_text + sums.sum(axis=1, dtype=float)
        if self._weights is None:
            self._by_half = self._by_half + sums.mean(axis=0, dtype=float)
        else:
            self._by_half = self._by_half + np.einsum("t,t...", self._weights, sums)
        self.samples = draws.stop

    @property
    def stability(self) -> float:
        return spearman(*self._by_half[:, 0]) or 0.0

    def estimate(self) -> Arrays:
        return {
            "contributions": (self._by_text / self.samples).astype(np.float32),
            "halves": self._by_half / self._counts,
            "samples": np.array(self.samples),
        }


@dataclass(frozen=True)
class Sampling:
    # The game on some of the texts, in a form that can be sent to a worker.
    game_on: Callable[[np.ndarray], GameOfModel]
    draw_costs: np.ndarray  # of each text
    estimator: str
    limits: Limits
    seed: int
    weights: np.ndarray | None = None  # of the texts in a value, if it is not their plain mean
    name: str = "draws"  # of its shards, where a run plays several games

    def rounds(
        self, work: Workspace, earlier: Arrays | None = None, cost_after: float = 0
    ) -> Iterator[Arrays]:
        """The estimate after each round (see HeadValues). `earlier` holds the first draws."""
        tally, limits = _Tally(earlier, self.weights), self.limits
        per_round = ESTIMATORS[self.estimator][1]
        if earlier:
            yield tally.estimate()
        while not limits.met(tally.samples, tally.stability):
            first = tally.samples
            draws = range(first, min(first + per_round - first % per_round, limits.most))
            left = limits.expected(first, tally.stability) - first
            work.expect(left * self.draw_costs.sum() + cost_after)
            so_far = f", stability {tally.stability:.2f}" if first else ""
            work.begin(f"Sampling coalitions ({first} per text so far{so_far})")
            costs, task_for = self.draw_costs * len(draws), partial(self._task, draws)
            tally.add(draws, work.spread(f"{self.name}-{first}", costs, task_for)["sums"])
            yield tally.estimate()
        work.expect(cost_after)

    def _task(self, draws: range, texts: np.ndarray) -> Task:
        estimator = ESTIMATORS[self.estimator][0]
        return partial(_sums_by_half, self.game_on(texts), estimator, draws, self.seed)


def _sums_by_half(
    game_of: GameOfModel, estimator: Estimator, draws: range, seed: int, model: Any
) -> Arrays:
    """Return summed contributions, as texts × (even draws, odd draws) × payoffs × players."""
    game = game_of(model)
    gains = estimator(game, np.arange(len(game.pairs)), draws, seed)
    halves = [gains[:, np.array(draws) % 2 == half].sum(axis=1) for half in (0, 1)]
    return {"sums": np.stack(halves, axis=1).astype(np.float32)}
